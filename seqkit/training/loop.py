"""The training loop: epochs, early stopping, the time limit and the last fit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from seqkit.data.batches import by_length, in_streams, shuffled, subsample
from seqkit.data.spans import Array, Examples
from seqkit.errors import UserError
from seqkit.network.model import Network
from seqkit.notes import note
from seqkit.recipe.keys import Train
from seqkit.training.progress import Epoch, Progress, Watcher
from seqkit.training.schedule import Schedule
from seqkit.training.steps import Steps

CALL_SECONDS = 0.2  # Ctrl-C, the clock and the display are heeded between calls
VALIDATION_STEPS = 8192  # in one batch
VALIDATION_OUTPUTS = 30_000_000
MOST_VALIDATION = 10_000  # examples that each epoch is judged on
LAST_FIT_RATE = 0.5  # as a share of `train.learning_rate`

Vary = Callable[[Examples, np.random.Generator], Examples]


@dataclass
class State:
    """How far training has come."""

    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    best_loss: float = math.inf
    kept_weights: list[Array] = field(default_factory=list)
    stopped: str = "finished its epochs"
    last_fit_epochs: int = 0


class Trainer:
    def __init__(
        self,
        network: Network,
        train: Examples,
        validation: Examples,
        settings: Train,
        watch: Watcher,
        vary: Vary | None = None,
    ) -> None:
        self.network, self.train, self.settings, self.watch = network, train, settings, watch
        self.state, self.vary = State(), vary
        self.batches: list[Array] = []  # of the epoch under way
        self.epoch_start = 0  # its first step
        self.rate, self.steps_at_once = 0.0, 1
        self.learn = Steps(network, train, self._feed, settings)
        sample = validation[subsample(len(validation), MOST_VALIDATION)]
        self.checks = list(
            by_length(sample.sizes, min(VALIDATION_STEPS, VALIDATION_OUTPUTS // network.widest))
        )
        self.validate = Steps(network, train, lambda step: (sample[self.checks[step]], 0.0), None)

    def run(self) -> State:
        """Leaves the network with the weights that are kept."""
        settings = self.settings
        self.learn(0, 0)  # compiles, off the clock
        if self.checks:
            self.validate(0, 0)
        seconds = (settings.time_limit or math.inf) / (1 + settings.last_fit)
        epochs = range(1, settings.epochs + 1)
        schedule = Schedule(self.train, epochs, settings.learning_rate, time.perf_counter(), seconds)
        self.state.stopped = self._follow(schedule, validating=bool(self.checks))
        return self.state

    def last_fit(self, examples: Examples) -> None:
        """Goes on from the kept weights with more examples, when none are left to judge it by."""
        settings, state = self.settings, self.state
        first = len(state.history) + 1
        epochs = range(first, first + math.ceil(settings.last_fit * state.kept_epoch))
        seconds = self.schedule.seconds * settings.last_fit
        rate = settings.learning_rate * LAST_FIT_RATE
        self._follow(Schedule(examples, epochs, rate, time.perf_counter(), seconds), validating=False)
        state.last_fit_epochs = len(state.history) + 1 - first

    def _follow(self, schedule: Schedule, validating: bool) -> str:
        """Gives the reason for stopping."""
        self.schedule, stopped = schedule, None
        for number in schedule.epochs:
            epoch = self._epoch(number, validating)
            self.state.history.append(epoch)
            self._report(epoch)
            if stopped := self._judge(epoch):
                break
        for weight, kept in zip(self.network.weights, self.state.kept_weights, strict=True):
            weight.assign(kept)
        return stopped or "finished its epochs"

    def _epoch(self, number: int, validating: bool) -> Epoch:
        began, state, settings = time.perf_counter(), self.state, self.settings
        examples = self.schedule.examples
        size = min(settings.epoch_size or len(examples), len(examples))
        if self.network.head.carries_state:
            self.batches = in_streams(len(examples), settings.batch_size, size, settings.seed, number)
        else:
            self.batches = shuffled(examples.sizes, settings.batch_size, size, settings.seed, number)
        self.epoch_start, end = state.step, state.step + len(self.batches)
        totals = np.zeros(2)
        while state.step < end:
            called, count = time.perf_counter(), min(self.steps_at_once, end - state.step)
            totals += self.learn(state.step, state.step + count)
            state.step += count
            now = time.perf_counter()
            self.steps_at_once = max(int(count * CALL_SECONDS / max(now - called, 1e-6)), 1)
            self._report()
            if self.schedule.out_of_time(now):
                break
        validation = self.validate(0, len(self.checks)) if validating else np.zeros(2)
        validation_loss = float(validation[0] / validation[1]) if validation[1] else None
        loss = float(totals[0] / max(totals[1], 1))
        return Epoch(number, loss, validation_loss, self.rate, time.perf_counter() - began)

    def _judge(self, epoch: Epoch) -> str | None:
        """Keeps the weights if they are the best so far, and gives the reason to stop, if there is one."""
        state, patience = self.state, self.settings.patience
        weights = [weight.numpy() for weight in self.network.weights]
        losses = epoch.loss + (epoch.validation_loss or 0)
        if not (math.isfinite(losses) and all(np.isfinite(weight).all() for weight in weights)):
            return self._diverged(epoch)
        loss = epoch.validation_loss
        if patience is None or loss is None or loss < state.best_loss + self.settings.tolerance:
            state.kept_epoch, state.kept_weights = epoch.number, weights
            state.best_loss = min(state.best_loss, math.inf if loss is None else loss)
        if self.schedule.out_of_time(time.perf_counter()):
            return "reached its time limit"
        if patience and epoch.number - state.kept_epoch >= patience:
            return "stopped improving"
        return None

    def _diverged(self, epoch: Epoch) -> str:
        problem = f"the loss was not a number in epoch {epoch.number}, likely from too high a rate"
        if not self.state.kept_weights:
            advice = f"try {self.settings.learning_rate / 10:g}"
            raise UserError(f"{problem}: {advice}.", key="train.learning_rate")
        note(f"Training stopped early: {problem}. The weights of epoch {self.state.kept_epoch} were kept.")
        return "diverged"

    def _feed(self, step: int) -> tuple[Examples, float]:
        self.rate = self.schedule.rate(self._done(step + 1))
        batch = self.schedule.examples[self.batches[step - self.epoch_start]]
        return self.vary(
            batch, np.random.default_rng([self.settings.seed, step])
        ) if self.vary else batch, self.rate

    def _done(self, step: int) -> float:
        epochs = len(self.state.history) + (step - self.epoch_start) / len(self.batches)
        return self.schedule.done(epochs, time.perf_counter())

    def _report(self, finished: Epoch | None = None) -> None:
        done = self._done(self.epoch_start if finished else self.state.step)
        left = (time.perf_counter() - self.schedule.began) * (1 - done) / done
        epoch = finished.number if finished else len(self.state.history) + 1
        last_fit = self.schedule.examples is not self.train
        self.watch(Progress(epoch, self.schedule.epochs[-1], done, left, last_fit, finished))
