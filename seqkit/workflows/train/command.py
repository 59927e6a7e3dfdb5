"""From a recipe to a finished run folder."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from seqkit.errors import UserError
from seqkit.notes import collecting
from seqkit.recipe.loading import load_recipe
from seqkit.runs.folder import RunFolder
from seqkit.runs.paths import Destination
from seqkit.training.distribute.cluster import read_cluster
from seqkit.training.progress import Watcher
from seqkit.workflows.tensorflow_setup import using_tensorflow
from seqkit.workflows.train.fit import fit, refit, trainer_for
from seqkit.workflows.train.identity import Identity, identity_of
from seqkit.workflows.train.prepare import RecipeSource, prepare
from seqkit.workflows.train.resume import (
    MessageCallback,
    already_finished,
    find_resumable,
    mention_resumable,
    working_in,
)
from seqkit.workflows.train.steps import train_into

if TYPE_CHECKING:
    from seqkit.training.distribute.team import Team


def train(
    source: RecipeSource,
    out: Path | None,
    overrides: Sequence[str],
    watch: Watcher,
    verbose: bool,
    start: Path | RunFolder | None,
    resume: bool,
    log: MessageCallback,
) -> RunFolder | None:
    """In distributed training, only the chief writes and returns a run."""
    with collecting() as notes, ExitStack() as stack:
        recipe_file, cluster = load_recipe(source, overrides), read_cluster()
        destination = Destination.choose(recipe_file.path, out)
        team = None
        if cluster.size > 1:  # they connect first, so that an error on one machine reaches the others
            log(f"Waiting for all {cluster.size} machines of TF_CONFIG.")
            team = _join_team(stack, verbose)
        with recipe_file.locating(), team.together() if team else nullcontext():
            if cluster.is_chief and not resume:
                destination.refuse_if_taken()
            prepared = prepare(
                recipe_file.recipe, RunFolder.open(start) if isinstance(start, Path) else start
            )
            identity = identity_of(prepared)
            if prepared.recipe.train.last_fit:
                _ = prepared.last_examples  # this copies the data for a moment, so not beside TensorFlow
            finished = already_finished(destination, identity) if resume and cluster.is_chief else None
            if team:
                _check_same_identity(team, identity)
            if team.chiefs(bool(finished)) if team else finished:
                log("This training has already finished.")
                return finished
            if not cluster.is_chief:
                from seqkit.training.out_of_memory import explaining_out_of_memory

                with explaining_out_of_memory(prepared.recipe):
                    trainer = trainer_for(prepared, watch, team)
                    refit(prepared, trainer, fit(prepared, trainer))
                return None
            destination.refuse_if_taken()
            found = find_resumable(destination, identity, log) if resume else None
            if not resume:
                mention_resumable(destination, identity, log)
            with working_in(found, destination, identity, log) as work:
                train_into(work, prepared, watch, recipe_file, notes, team or _join_team(stack, verbose))
                return RunFolder.open(destination.publish(work.draft))


def _join_team(stack: ExitStack, verbose: bool) -> "Team":
    """TensorFlow stays in use until `stack` closes."""
    stack.enter_context(using_tensorflow(verbose))
    from seqkit.training.distribute.team import whole_team

    return whole_team()


def _check_same_identity(team: "Team", identity: Identity) -> None:
    chiefs = Identity(**json.loads(team.chiefs_bytes(json.dumps(asdict(identity)).encode())))
    changes = identity.changes_since(chiefs)
    if team.count(bool(changes)):
        problem = f"Against the chief's, {changes}" if changes else "See the other machines' messages"
        raise UserError(f"every machine needs the same recipe and data. {problem}.", "TF_CONFIG")
