"""Which folder a training works in: a new one, or one that was interrupted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice

from seqkit.errors import UserError
from seqkit.runs.folder import RunFolder
from seqkit.runs.paths import Destination
from seqkit.runs.unfinished import Unfinished
from seqkit.workflows.train.identity import Identity

MessageCallback = Callable[
    [str], None
]  # for what the user should hear at once, and that is no fact of the run


def already_finished(destination: Destination, identity: Identity) -> RunFolder | None:
    """So that a job can be started again and again until it succeeds."""
    for path, manifest in islice(destination.finished(), 1):  # the one that the recipe stands for
        if manifest.get("identity") == identity.digest and not _alike(destination, identity):
            return RunFolder.open(path)
    return None


def interrupted(destination: Destination, identity: Identity) -> Unfinished | None:
    """Claims the one that has come furthest with this recipe and data."""
    return next((one for one in _alike(destination, identity) if one.claim()), None)


def to_resume(destination: Destination, identity: Identity, tell: MessageCallback) -> Unfinished | None:
    if found := interrupted(destination, identity):
        tell(f"Resuming from {found.path}" if found.checkpoints else "No checkpoint was written yet.")
        return found
    if running := _alike(destination, identity):
        problem = "this training is still running. Stop it first, or leave out --resume to start another."
        raise UserError(problem, str(running[0].path))
    finished_at = max((path.stat().st_mtime for path, _ in destination.finished()), default=0)
    if others := [one for one in _waiting(destination) if one.saved_at > finished_at]:  # else, given up
        changes = identity.changes_since(Identity(**others[0].identity))
        problem = f"this training cannot be resumed, because {changes}."
        raise UserError(f"{problem} Undo that, or leave out --resume to start afresh.", str(others[0].path))
    tell("There is no checkpoint to resume, so training starts from the beginning.")
    return None


def mention_waiting(destination: Destination, identity: Identity, tell: MessageCallback) -> None:
    for one in _waiting(destination):
        if _is_of(one, identity):
            tell(f"Starting afresh. With --resume, training would go on from {one.path}")
        else:
            tell(f"An interrupted training of another recipe or other data is kept in {one.path}")


@contextmanager
def working_in(
    found: Unfinished | None,
    destination: Destination,
    identity: Identity,
    tell: MessageCallback = lambda _: None,
) -> Iterator[Unfinished]:
    """Publish the draft inside the block."""
    work = found or Unfinished.begin(destination, asdict(identity))
    try:
        with work.working():
            work.refuse_if_busy(destination)
            yield work
    except BaseException:
        if work.checkpoints:
            tell("The work up to the last checkpoint is kept. Go on with --resume.")
        raise
    while superseded := interrupted(destination, identity):
        superseded.remove()


def _alike(destination: Destination, identity: Identity) -> list[Unfinished]:
    return [one for one in Unfinished.beside(destination) if _is_of(one, identity)]


def _is_of(work: Unfinished, identity: Identity) -> bool:
    return all(
        work.identity.get(part) == value for part, value in asdict(identity).items() if part != "names"
    )


def _waiting(destination: Destination) -> list[Unfinished]:
    return [one for one in Unfinished.beside(destination) if one.checkpoints and not one.is_running]
