"""One worker's part in a search: choosing settings, and keeping the record that all workers share.

A worker holds a lock for as long as its trial runs. A running trial whose lock is free was therefore
interrupted, by Ctrl-C, a kill or the clock. It does not count, and its place is taken again.
Optuna's heartbeats would notice only after a grace period, and never if the kill came before the first beat.
"""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from seqkit.errors import UserError
from seqkit.training.progress import Epoch
from seqkit.tuning.space import Settings, Space
from seqkit.tuning.storage import Storage

RANDOM_TRIALS = 6  # before the sampler learns from the results
UNPRUNED_TRIALS = 3
MAX_DRAWS = 200  # in looking for settings that have not been tried
MAX_INTERRUPTIONS = 2  # more, and the settings themselves may be what kills the process
WAIT_SECONDS = 0.5
OUTCOMES = {TrialState.COMPLETE: "finished", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}

TrialCallback = Callable[[Epoch | None], None]  # called often while training, and with each epoch that ends
Train = Callable[
    [int, Settings, TrialCallback], float
]  # from a trial's number and settings to its validation loss


@dataclass(frozen=True)
class Trial:
    number: int
    outcome: str
    validation_loss: float | None
    epochs: int
    seconds: float
    settings: Settings
    problem: str | None  # why it failed


class OutOfTime(Exception):
    pass


@dataclass
class Search:
    storage: Storage
    name: str
    space: Space

    def run(self, train: Train, total: float, seconds: float, tell: Callable[[Trial], None]) -> str:
        """Goes on until all workers together have ended `total` trials. Gives the reason for stopping."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with ExitStack() as lease:
                with self.storage.turn():
                    counted = self._without_interrupted()
                    trial = self._claim(counted) if len(counted) < total else None
                    if trial:
                        lease.enter_context(self.storage.holding(self._lock_of(trial.number)))
                if trial:
                    try:
                        tell(self._attempt(trial, train, deadline))
                    except OutOfTime:
                        break
                elif all(one.state.is_finished() for one in counted):
                    return "ran its trials" if len(counted) >= total else "found no more settings to try"
                else:  # another worker's trial may yet be the best, or need taking over
                    time.sleep(WAIT_SECONDS)
        return "reached its time limit"

    def trials(self) -> list[Trial]:
        """Those that have ended, whichever worker ran them."""
        ended = [_recorded(trial) for trial in self._counted() if trial.state.is_finished()]
        return sorted(ended, key=lambda trial: trial.number)

    @cached_property
    def _study(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            storage=self.storage.database,
            study_name=self.name,
            pruner=optuna.pruners.MedianPruner(UNPRUNED_TRIALS),
            load_if_exists=True,
        )

    @cached_property
    def _distributions(self) -> dict[str, BaseDistribution]:
        return {
            name: IntDistribution(int(span.low), int(span.high), span.log)
            if span.whole
            else FloatDistribution(span.low, span.high, span.log)
            for name, span in self.space.ranges.items()
        }

    def _lock_of(self, number: int) -> str:
        return f"{self.name}-{number}"

    def _counted(self) -> list[FrozenTrial]:
        """A trial that failed by itself has a problem. One without was interrupted."""
        trials = self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING, *OUTCOMES))
        return [one for one in trials if one.state != TrialState.FAIL or "problem" in one.user_attrs]

    def _without_interrupted(self) -> list[FrozenTrial]:
        for trial in self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING,)):
            if not self.storage.is_held(self._lock_of(trial.number)):
                self._study.tell(trial.number, state=TrialState.FAIL)
        return self._counted()

    def _claim(self, counted: list[FrozenTrial]) -> optuna.Trial | None:
        number = min(set(range(1, len(counted) + 2)) - {one.user_attrs["number"] for one in counted})
        if not self._study.get_trials(deepcopy=False, states=(TrialState.WAITING,)):  # a kill can leave one
            settings = self.space.start if number == 1 else self._untried(number, counted)
            if settings is None:
                return None
            self._study.enqueue_trial(settings, {"number": number})
        return self._study.ask(self._distributions)

    def _untried(self, number: int, counted: list[FrozenTrial]) -> Settings | None:
        """Depends on the seed and the record alone, so that a search repeats even if it is interrupted."""
        seed = int(np.random.default_rng([self.space.recipe.train.seed, number]).integers(2**32))
        # Drawn in a study in memory, where settings that are turned down leave no trace.
        draws = optuna.create_study(
            sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        )
        draws.add_trials(_as_worst(one) if one.state == TrialState.FAIL else one for one in counted)
        tried = [self.space.start, *(trial.params for trial in counted)]
        begun = [trial.params for trial in self._study.get_trials(deepcopy=False)]
        at_random = optuna.samplers.RandomSampler(seed)
        for _ in range(MAX_DRAWS):
            drawn = draws.ask(self._distributions).params
            settings = {name: span.tidied(drawn[name]) for name, span in self.space.ranges.items()}
            if settings not in tried and begun.count(settings) < MAX_INTERRUPTIONS:
                return settings
            draws.sampler = at_random
        return None

    def _attempt(self, trial: optuna.Trial, train: Train, deadline: float) -> Trial:
        epochs = self.space.recipe_with(trial.params).train.epochs

        def heed(epoch: Epoch | None) -> None:
            if time.monotonic() >= deadline:
                raise OutOfTime
            if epoch and epoch.validation_loss is not None and math.isfinite(epoch.validation_loss):
                trial.report(epoch.validation_loss, epoch.number)
                # A slow starter gets a quarter of its epochs. The recipe as it stands is the measure of all.
                judged = epochs / 4 <= epoch.number < epochs and number > 1
                if judged and trial.should_prune():
                    raise optuna.TrialPruned

        number, loss, problem = trial.user_attrs["number"], None, None
        try:
            state, loss = TrialState.COMPLETE, train(number, trial.params, heed)
        except optuna.TrialPruned:
            state = TrialState.PRUNED
        except UserError as error:
            state, problem = TrialState.FAIL, error.problem
        with self.storage.turn():
            if problem:
                trial.set_user_attr("problem", problem)
            return _recorded(self._study.tell(trial, loss, state))


def _as_worst(failed: FrozenTrial) -> FrozenTrial:
    """The sampler ignores a failure, and would go back for more."""
    return optuna.create_trial(params=failed.params, distributions=failed.distributions, value=math.inf)


def _recorded(trial: FrozenTrial) -> Trial:
    assert trial.duration is not None
    return Trial(
        trial.user_attrs["number"],
        OUTCOMES[trial.state],
        trial.value,
        len(trial.intermediate_values),
        round(trial.duration.total_seconds(), 2),
        trial.params,
        trial.user_attrs.get("problem"),
    )
