"""Which folder a training works in: a new one, or one that was interrupted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice

from seqkit.errors import UserError
from seqkit.runs.folder import RunFolder
from seqkit.runs.paths import Destination
from seqkit.runs.unfinished import UnfinishedRun
from seqkit.workflows.train.identity import Identity

MessageCallback = Callable[[str], None]  # for messages that are shown at once, and not stored in the run


def already_finished(destination: Destination, identity: Identity) -> RunFolder | None:
    """Returns the finished run of this training, so that a job can be retried until it succeeds."""
    for path, manifest in islice(destination.finished(), 1):  # only the newest, to which the recipe refers
        if manifest.get("identity") == identity.digest and not _matching(destination, identity):
            return RunFolder.open(path)
    return None


def claim_interrupted(destination: Destination, identity: Identity) -> UnfinishedRun | None:
    """Locks and returns the interrupted training of this recipe and data that has the latest checkpoint."""
    return next((one for one in _matching(destination, identity) if one.claim()), None)


def find_resumable(
    destination: Destination, identity: Identity, log: MessageCallback
) -> UnfinishedRun | None:
    if found := claim_interrupted(destination, identity):
        log(f"Resuming from {found.path}" if found.checkpoints else "No checkpoint was written yet.")
        return found
    if running := _matching(destination, identity):
        problem = "this training is still running. Stop it first, or leave out --resume to start another."
        raise UserError(problem, str(running[0].path))
    finished_at = max((path.stat().st_mtime for path, _ in destination.finished()), default=0)
    if others := [one for one in _resumable(destination) if one.saved_at > finished_at]:  # older: abandoned
        changes = identity.changes_since(Identity(**others[0].identity))
        problem = f"this training cannot be resumed, because {changes}."
        raise UserError(f"{problem} Undo that, or leave out --resume to start afresh.", str(others[0].path))
    log("There is no checkpoint to resume, so training starts from the beginning.")
    return None


def mention_resumable(destination: Destination, identity: Identity, log: MessageCallback) -> None:
    for one in _resumable(destination):
        if _has_identity(one, identity):
            log(f"Starting afresh. With --resume, training would go on from {one.path}")
        else:
            log(f"An interrupted training of another recipe or other data is kept in {one.path}")


@contextmanager
def working_in(
    found: UnfinishedRun | None,
    destination: Destination,
    identity: Identity,
    log: MessageCallback = lambda _: None,
) -> Iterator[UnfinishedRun]:
    """Publish the draft inside the block."""
    work = found or UnfinishedRun.begin(destination, asdict(identity))
    try:
        with work.working():
            work.refuse_if_busy(destination)
            yield work
    except BaseException:
        if work.checkpoints:
            log("The work up to the last checkpoint is kept. Go on with --resume.")
        raise
    while superseded := claim_interrupted(destination, identity):
        superseded.remove()


def _matching(destination: Destination, identity: Identity) -> list[UnfinishedRun]:
    return [one for one in UnfinishedRun.find_all(destination) if _has_identity(one, identity)]


def _has_identity(work: UnfinishedRun, identity: Identity) -> bool:
    return all(
        work.identity.get(part) == value for part, value in asdict(identity).items() if part != "names"
    )


def _resumable(destination: Destination) -> list[UnfinishedRun]:
    return [one for one in UnfinishedRun.find_all(destination) if one.checkpoints and not one.is_running]
