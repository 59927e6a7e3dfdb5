"""A search as it goes: a line for each trial, and on a terminal a bar for the one under way."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from seqkit.cli import console
from seqkit.cli.progress import watching
from seqkit.errors import counted
from seqkit.training.progress import Progress, Watcher
from seqkit.tuning.search import Trial
from seqkit.tuning.space import Settings, Space
from seqkit.workflows.scoring import figure


class TrialLines:
    def __init__(self, bar: ExitStack) -> None:
        self.bar = bar
        self.watch: Watcher | None = None

    def searching(self, space: Space, storage: str, earlier: list[Trial]) -> None:
        ranges = ", ".join(f"{name} {span.low:g}..{span.high:g}" for name, span in space.ranges.items())
        console.say(f"Searching {ranges}.")
        so_far = f", and goes on after {counted(len(earlier), 'trial')}" if earlier else ""
        console.say(f"The search is kept in {storage}{so_far}.")

    def training(self, trial: int | None, now: Progress) -> None:
        if trial and not sys.stderr.isatty():
            return  # a line for every epoch of every trial would bury the results
        if not self.watch:
            if not trial:
                console.say("Training the run.")
            self.watch = self.bar.enter_context(watching())
        self.watch(now)

    def ended(self, trial: Trial) -> None:
        self.bar.close()
        self.watch = None
        result = trial.problem or f"validation {figure(trial.validation_loss)}"
        epochs = counted(trial.epochs, "epoch")
        console.say(
            f"trial {trial.number}  {trial.outcome} after {epochs}  {_listed(trial.settings)}  {result}"
        )


@contextmanager
def showing_trials() -> Iterator[TrialLines]:
    with ExitStack() as bar:
        yield TrialLines(bar)


def summary(search: dict[str, Any]) -> str:
    counts = f"{search['finished']} finished, {search['pruned']} pruned, {search['failed']} failed"
    said, first, best = f"The search {search['stopped']}: {counts}.", search["first"], search["best"]
    if best is None:
        return said
    if best["number"] == 1:
        return f"{said} None did better on the validation rows than the first, the recipe as it stands."
    against = f" against the first's {figure(loss)}" if first and (loss := first["validation_loss"]) else ""
    return (
        f"{said} Trial {best['number']} was best, with a validation loss of "
        f"{figure(best['validation_loss'])}{against}: {_listed(best['settings'])}."
    )


def _listed(settings: Settings) -> str:
    return " ".join(f"{name}={value:g}" for name, value in settings.items())
