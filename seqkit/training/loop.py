"""The training loop: epochs, the learning rate, early stopping and the time limit."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from seqkit.data.batches import by_length, shuffled
from seqkit.data.spans import Array, Examples
from seqkit.errors import UserError
from seqkit.network.model import Network
from seqkit.notes import note
from seqkit.recipe.keys import Train
from seqkit.tasks.baselines.base import subsample
from seqkit.training.progress import Epoch, Progress, Watcher
from seqkit.training.steps import Steps

WARM_UP = 0.03  # the share of training over which the learning rate rises
FINAL_RATE = 0.02  # as a share of the highest
CALL_SECONDS = 0.2  # Ctrl-C, the clock and the display are heeded between calls
VALIDATION_STEPS = 8192  # in one batch
MOST_VALIDATION = 10_000  # examples that each epoch is judged on


@dataclass
class State:
    """How far training has come."""

    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    kept_loss: float = math.inf
    kept_weights: list[Array] = field(default_factory=list)
    stopped: str = "finished its epochs"


class Trainer:
    def __init__(
        self, network: Network, train: Examples, validation: Examples, settings: Train, watch: Watcher
    ) -> None:
        self.network, self.train, self.settings, self.watch = network, train, settings, watch
        self.state = State()
        self.batches: list[Array] = []  # of the epoch under way
        self.epoch_start = 0  # its first step
        self.rate, self.steps_at_once = 0.0, 1
        self.learn = Steps(network, train, self._feed, settings)
        sample = validation[subsample(len(validation), MOST_VALIDATION)]
        self.checks = list(by_length(sample.inputs.lengths, VALIDATION_STEPS))
        self.validate = Steps(network, train, lambda step: (sample[self.checks[step]], 0.0), None)

    def run(self) -> State:
        """Leaves the network with the weights that are kept."""
        state, settings = self.state, self.settings
        self.learn(0, 0)  # compiles, off the clock
        if self.checks:
            self.validate(0, 0)
        self.started = time.perf_counter()
        for number in range(1, settings.epochs + 1):
            epoch = self._epoch(number)
            state.history.append(epoch)
            self._report(epoch)
            if stopped := self._judge(epoch):
                state.stopped = stopped
                break
        for weight, kept in zip(self.network.weights, state.kept_weights, strict=True):
            weight.assign(kept)
        return state

    def _epoch(self, number: int) -> Epoch:
        began, state, settings = time.perf_counter(), self.state, self.settings
        size = min(settings.epoch_size or len(self.train), len(self.train))
        self.batches = shuffled(self.train.inputs.lengths, settings.batch_size, size, settings.seed, number)
        self.epoch_start, end = state.step, state.step + len(self.batches)
        totals = np.zeros(2)
        while state.step < end and (state.step == self.epoch_start or not self._out_of_time()):
            called, count = time.perf_counter(), min(self.steps_at_once, end - state.step)
            totals += self.learn(state.step, state.step + count)
            state.step += count
            seconds = max(time.perf_counter() - called, 1e-6)  # a coarse clock may not have moved
            self.steps_at_once = max(int(count * CALL_SECONDS / seconds), 1)
            self._report()
        validation = self.validate(0, len(self.checks)) if self.checks else np.zeros(2)
        validation_loss = float(validation[0] / validation[1]) if validation[1] else None
        return Epoch(
            number,
            float(totals[0] / max(totals[1], 1)),
            validation_loss,
            self.rate,
            time.perf_counter() - began,
        )

    def _judge(self, epoch: Epoch) -> str | None:
        """Keeps the weights if they are the best so far, and gives the reason to stop, if there is one."""
        state, patience = self.state, self.settings.patience
        weights = [weight.numpy() for weight in self.network.weights]
        if not (
            math.isfinite(epoch.loss + (epoch.validation_loss or 0))
            and all(np.isfinite(w).all() for w in weights)
        ):
            problem = f"the loss was not a number in epoch {epoch.number}, likely from too high a rate"
            if not state.kept_weights:
                raise UserError(
                    f"{problem}: try {self.settings.learning_rate / 10:g}.", key="train.learning_rate"
                )
            note(f"Training stopped early: {problem}. The weights of epoch {state.kept_epoch} were kept.")
            return "diverged"
        if patience is None or epoch.validation_loss is None or epoch.validation_loss < state.kept_loss:
            state.kept_epoch, state.kept_weights = epoch.number, weights
            state.kept_loss = math.inf if epoch.validation_loss is None else epoch.validation_loss
        if self._out_of_time():
            return "reached its time limit"
        if patience and epoch.number - state.kept_epoch >= patience:
            return "stopped improving"
        return None

    def _feed(self, step: int) -> tuple[Examples, float]:
        done = self._done(step + 1)
        falling = (1 + math.cos(math.pi * min(done, 1))) / 2
        self.rate = self.settings.learning_rate * min(done / WARM_UP, FINAL_RATE + (1 - FINAL_RATE) * falling)
        return self.train[self.batches[step - self.epoch_start]], self.rate

    def _done(self, step: int) -> float:
        """By steps, or by the clock where that is further on."""
        settings = self.settings
        by_steps = (len(self.state.history) + (step - self.epoch_start) / len(self.batches)) / settings.epochs
        return max(by_steps, self._seconds() / settings.time_limit) if settings.time_limit else by_steps

    def _seconds(self) -> float:
        return time.perf_counter() - self.started

    def _out_of_time(self) -> bool:
        return self._seconds() >= (self.settings.time_limit or math.inf)

    def _report(self, finished: Epoch | None = None) -> None:
        done = min(self._done(self.epoch_start if finished else self.state.step), 1)
        epoch = finished.number if finished else len(self.state.history) + 1
        self.watch(Progress(epoch, self.settings.epochs, done, self._seconds() * (1 - done) / done, finished))
