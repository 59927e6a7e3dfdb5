"""One worker's part in a search: sampling hyperparameters, and updating the study that all workers share.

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

SAMPLER_STARTUP_TRIALS = 6  # which are random; later ones are sampled by TPE
PRUNER_STARTUP_TRIALS = 3
MAX_DRAWS = 200  # in looking for hyperparameters that have not been tried
MAX_INTERRUPTIONS = 2  # more, and the hyperparameters themselves may be what kills the process
WAIT_SECONDS = 0.5
OUTCOMES = {TrialState.COMPLETE: "finished", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}

TrialCallback = Callable[[Epoch | None], None]  # called often while training, and with each epoch that ends
# From a trial's number and hyperparameters to its validation loss.
Objective = Callable[[int, Settings, TrialCallback], float]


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

    def run(self, train: Objective, total: float, seconds: float, on_trial: Callable[[Trial], None]) -> str:
        """Runs until all workers together have ended `total` trials. Returns the reason for stopping."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with ExitStack() as lease:
                with self.storage.exclusive():
                    counted = self._fail_interrupted()
                    trial = self._next_trial(counted) if len(counted) < total else None
                    if trial:
                        lease.enter_context(self.storage.hold_lock(self._lock_name(trial.number)))
                if trial:
                    try:
                        on_trial(self._run_trial(trial, train, deadline))
                    except OutOfTime:
                        break
                elif all(one.state.is_finished() for one in counted):
                    return "ran its trials" if len(counted) >= total else "found no more settings to try"
                else:  # another worker's trial may yet be the best, or need taking over
                    time.sleep(WAIT_SECONDS)
        return "reached its time limit"

    def trials(self) -> list[Trial]:
        """Returns the trials that have ended, whichever worker ran them."""
        ended = [_to_trial(trial) for trial in self._counted_trials() if trial.state.is_finished()]
        return sorted(ended, key=lambda trial: trial.number)

    @cached_property
    def _study(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            storage=self.storage.database,
            study_name=self.name,
            pruner=optuna.pruners.MedianPruner(PRUNER_STARTUP_TRIALS),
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

    def _lock_name(self, number: int) -> str:
        return f"{self.name}-{number}"

    def _counted_trials(self) -> list[FrozenTrial]:
        """Leaves out interrupted trials, which are the failed ones with no `problem`."""
        trials = self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING, *OUTCOMES))
        return [one for one in trials if one.state != TrialState.FAIL or "problem" in one.user_attrs]

    def _fail_interrupted(self) -> list[FrozenTrial]:
        for trial in self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING,)):
            if not self.storage.is_held(self._lock_name(trial.number)):
                self._study.tell(trial.number, state=TrialState.FAIL)
        return self._counted_trials()

    def _next_trial(self, counted: list[FrozenTrial]) -> optuna.Trial | None:
        number = min(set(range(1, len(counted) + 2)) - {one.user_attrs["number"] for one in counted})
        if not self._study.get_trials(deepcopy=False, states=(TrialState.WAITING,)):  # a kill can leave one
            settings = self.space.start if number == 1 else self._suggest(number, counted)
            if settings is None:
                return None
            self._study.enqueue_trial(settings, {"number": number})
        return self._study.ask(self._distributions)

    def _suggest(self, number: int, counted: list[FrozenTrial]) -> Settings | None:
        """Depends on the seed and the study alone, so that a search is reproducible even if interrupted."""
        seed = int(np.random.default_rng([self.space.recipe.train.seed, number]).integers(2**32))
        # Drawn in a study in memory, where rejected hyperparameters leave no trace.
        draws = optuna.create_study(
            sampler=optuna.samplers.TPESampler(n_startup_trials=SAMPLER_STARTUP_TRIALS, seed=seed)
        )
        draws.add_trials(_as_worst(one) if one.state == TrialState.FAIL else one for one in counted)
        tried = [self.space.start, *(trial.params for trial in counted)]
        begun = [trial.params for trial in self._study.get_trials(deepcopy=False)]
        random_sampler = optuna.samplers.RandomSampler(seed)
        for _ in range(MAX_DRAWS):
            drawn = draws.ask(self._distributions).params
            settings = {name: span.round_value(drawn[name]) for name, span in self.space.ranges.items()}
            if settings not in tried and begun.count(settings) < MAX_INTERRUPTIONS:
                return settings
            draws.sampler = random_sampler
        return None

    def _run_trial(self, trial: optuna.Trial, train: Objective, deadline: float) -> Trial:
        epochs = self.space.recipe_with(trial.params).train.epochs

        def on_progress(epoch: Epoch | None) -> None:
            if time.monotonic() >= deadline:
                raise OutOfTime
            if epoch and epoch.validation_loss is not None and math.isfinite(epoch.validation_loss):
                trial.report(epoch.validation_loss, epoch.number)
                # A quarter of the epochs are a warm-up. Trial 1 is the reference, and is never pruned.
                prunable = epochs / 4 <= epoch.number < epochs and number > 1
                if prunable and trial.should_prune():
                    raise optuna.TrialPruned

        number, loss, problem = trial.user_attrs["number"], None, None
        try:
            state, loss = TrialState.COMPLETE, train(number, trial.params, on_progress)
        except optuna.TrialPruned:
            state = TrialState.PRUNED
        except UserError as error:
            state, problem = TrialState.FAIL, error.problem
        with self.storage.exclusive():
            if problem:
                trial.set_user_attr("problem", problem)
            return _to_trial(self._study.tell(trial, loss, state))


def _as_worst(failed: FrozenTrial) -> FrozenTrial:
    """Gives a failed trial an infinite loss, or the sampler would ignore it and try that region again."""
    return optuna.create_trial(params=failed.params, distributions=failed.distributions, value=math.inf)


def _to_trial(trial: FrozenTrial) -> Trial:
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
