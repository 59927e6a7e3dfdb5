"""Progress of a hyperparameter search: a line for each trial, and on a terminal a bar for the running one."""

import sys
from contextlib import ExitStack
from typing import Any

from seqkit.cli import console
from seqkit.cli.progress import training_progress
from seqkit.errors import counted
from seqkit.training.progress import Progress, TrainingCallback
from seqkit.tuning.search import Trial
from seqkit.tuning.space import Settings, Space
from seqkit.workflows.scoring import figure


class TrialProgress(ExitStack):
    """The callbacks of a search. The stack holds the progress bar of the running trial."""

    on_progress: TrainingCallback | None = None

    def searching(self, space: Space, storage: str, earlier: list[Trial]) -> None:
        ranges = ", ".join(f"{name} {span.low:g}..{span.high:g}" for name, span in space.ranges.items())
        console.say(f"Searching {ranges}.")
        resumed = f", and resumes after {counted(len(earlier), 'trial')}" if earlier else ""
        console.say(f"The search is stored in {storage}{resumed}.")

    def training(self, trial: int | None, now: Progress) -> None:
        if trial and not sys.stderr.isatty():
            return  # a line for every epoch of every trial would bury the results
        if not self.on_progress:
            if not trial:
                console.say("Training the final run.")
            self.on_progress = self.enter_context(training_progress())
        self.on_progress(now)

    def ended(self, trial: Trial) -> None:
        self.close()
        self.on_progress = None
        result = trial.problem or f"validation {figure(trial.validation_loss)}"
        epochs = counted(trial.epochs, "epoch")
        settings = _format_settings(trial.settings)
        console.say(f"trial {trial.number}  {trial.outcome} after {epochs}  {settings}  {result}")


def summarize_search(search: dict[str, Any]) -> str:
    counts = f"{search['finished']} finished, {search['pruned']} pruned, {search['failed']} failed"
    outcome, first, best = f"The search {search['stopped']}: {counts}.", search["first"], search["best"]
    if best is None:
        return outcome
    if best["number"] == 1:
        return f"{outcome} None did better on the validation rows than the first, the unchanged recipe."
    against = f" against the first's {figure(loss)}" if first and (loss := first["validation_loss"]) else ""
    return (
        f"{outcome} Trial {best['number']} was best, with a validation loss of "
        f"{figure(best['validation_loss'])}{against}: {_format_settings(best['settings'])}."
    )


def _format_settings(settings: Settings) -> str:
    return " ".join(f"{name}={value:g}" for name, value in settings.items())
