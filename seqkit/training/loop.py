"""The training loop: epochs, early stopping, the time limit, the last fit, and going on from a checkpoint."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from seqkit.data.batches import by_length, in_streams, shuffled, subsample
from seqkit.data.spans import Array, Examples
from seqkit.network.internals import dropping_custom_gradients
from seqkit.notes import note
from seqkit.recipe.keys import Train
from seqkit.tasks.inference import MAX_SERIES_STEPS
from seqkit.training import checkpoints, devices
from seqkit.training.checkpoints import Checkpoint, State, Stretch
from seqkit.training.distribute.replicas import Replicas
from seqkit.training.divergence import diverged
from seqkit.training.progress import DIVERGED, Epoch, Progress, Watcher, describe_devices
from seqkit.training.schedule import Schedule
from seqkit.training.train_step import Steps

CALL_SECONDS = 0.2  # Ctrl-C, the clock and the display are heeded between calls
CHECKPOINT_SECONDS = 55  # within an epoch; the rest of a minute is for the call under way
VALIDATION_STEPS = 8192  # in one batch
VALIDATION_OUTPUTS = 30_000_000
MAX_VALIDATION = 10_000  # examples that each epoch is judged on
LAST_FIT_RATE = 0.5  # as a share of `train.learning_rate`

Vary = Callable[[Examples, np.random.Generator], Examples]


class Trainer:
    """It writes checkpoints in `folder`, and goes on from those that it finds there."""

    def __init__(
        self,
        replicas: Replicas,
        train: Examples,
        validation: Examples,
        settings: Train,
        watch: Watcher,
        vary: Vary | None = None,
        folder: Path | None = None,
        last_fits: int = 1,  # how many the time limit must leave room for
    ) -> None:
        self.replicas, self.network, self.team = replicas, replicas.first, replicas.team
        self.train, self.settings, self.watch, self.vary, self.folder = train, settings, watch, vary, folder
        self.seconds = (settings.time_limit or math.inf) / (1 + last_fits * settings.last_fit)
        self.state, self.stretches = State(), 0
        self.kept_weights: list[Array] = []
        self.batches: list[Array] = []  # of the epoch under way
        self.rate, self.steps_per_call = 0.0, 1
        self.learn = Steps(replicas, train, self._feed, settings)
        sample = validation[subsample(len(validation), MAX_VALIDATION)]
        max_steps = min(
            VALIDATION_STEPS,
            VALIDATION_OUTPUTS // self.network.widest,
            MAX_SERIES_STEPS // self.network.blueprint.rows_per_example,
        )
        self.checks = list(by_length(sample.sizes, max_steps))
        self.validate = Steps(replicas, train, lambda step: (sample[self.checks[step]], 0.0), None)

    def run(self) -> str:
        """Gives the reason for stopping, and leaves the network with the weights that are kept."""
        settings = self.settings
        with dropping_custom_gradients():  # the process may go on to train others
            self.learn(0, 0)  # compiles, off the clock
            if self.checks:
                self.validate(0, 0)
        epochs = range(1, settings.epochs + 1)
        stopped = self._follow(Schedule(self.train, epochs, settings.learning_rate, self.seconds, False))
        self.last_fit_epochs = math.ceil(settings.last_fit * self.state.kept_epoch)
        return stopped

    def last_fit(self, examples: Examples) -> None:
        """Goes on from the kept weights with more examples, when none are left to judge it by."""
        settings, first = self.settings, len(self.state.history) + 1
        epochs, seconds = range(first, first + self.last_fit_epochs), self.seconds * settings.last_fit
        self._follow(Schedule(examples, epochs, settings.learning_rate * LAST_FIT_RATE, seconds, True))

    @property
    def has_diverged(self) -> bool:
        return self.state.stretch.ended == DIVERGED

    def _follow(self, schedule: Schedule) -> str:
        self.schedule, self.state.stretch = schedule, Stretch(epoch_start=self.state.step)
        self.stretches += 1
        self._resume()
        state, stretch = self.state, self.state.stretch
        self.began, self.saved_at = time.perf_counter() - stretch.seconds, stretch.seconds
        while not stretch.ended:
            epoch = self._epoch(len(state.history) + 1)
            state.history.append(epoch)
            stretch.ended = self._judge(epoch)
            state.stretch = stretch = Stretch(stretch.seconds, state.step, ended=stretch.ended)
            self._save()
            self._report(epoch)
        if stretch.ended == DIVERGED:
            error = diverged(state.history[-1], self.network.blueprint, self.train, self.settings)
            if not self.kept_weights:
                raise error
            note(f"Training stopped early, and kept the weights of epoch {state.kept_epoch}. {error}")
        self.replicas.set_weights(self.kept_weights)
        return stretch.ended

    def _epoch(self, number: int) -> Epoch:
        state, stretch, settings = self.state, self.state.stretch, self.settings
        began, examples = self._tick() - stretch.epoch_seconds, self.schedule.examples
        size = min(settings.epoch_size or len(examples), len(examples))
        if self.network.head.carries_state:
            self.batches = in_streams(len(examples), settings.batch_size, size, settings.seed, number)
        else:
            self.batches = shuffled(examples.sizes, settings.batch_size, size, settings.seed, number)
        end = stretch.epoch_start + len(self.batches)
        while True:
            called, count = stretch.seconds, min(self.steps_per_call, end - state.step)
            loss, targets = self.learn(state.step, state.step + count).tolist()
            state.step += count
            stretch.epoch_loss += loss
            stretch.epoch_targets += targets
            now = self._tick()
            self.steps_per_call = max(int(count * CALL_SECONDS / max(now - called, 1e-6)), 1)
            self._report()
            if state.step == end or now >= self.schedule.seconds or not math.isfinite(loss):
                break
            if now - self.saved_at >= CHECKPOINT_SECONDS:
                stretch.epoch_seconds = now - began
                self._save()
        validating = self.checks and not self.schedule.is_last_fit
        loss, targets = self.validate(0, len(self.checks)).tolist() if validating else (0, 0)
        own_loss = stretch.epoch_loss / max(stretch.epoch_targets, 1)
        return Epoch(number, own_loss, loss / targets if targets else None, self.rate, self._tick() - began)

    def _judge(self, epoch: Epoch) -> str | None:
        """Keeps the weights if they are the best so far, and gives the reason to stop, if there is one."""
        state, patience, weights = self.state, self.settings.patience, self.replicas.weights()
        losses = epoch.loss + (epoch.validation_loss or 0)
        if not (math.isfinite(losses) and all(np.isfinite(weight).all() for weight in weights)):
            return DIVERGED
        loss = epoch.validation_loss
        if patience is None or loss is None or loss < state.best_loss + self.settings.tolerance:
            state.kept_epoch, self.kept_weights = epoch.number, weights
            state.best_loss = min(state.best_loss, math.inf if loss is None else loss)
        if state.stretch.seconds >= self.schedule.seconds:
            return "reached its time limit"
        if patience and epoch.number - state.kept_epoch >= patience:
            return "stopped improving"
        return "finished its epochs" if epoch.number == self.schedule.epochs[-1] else None

    def _tick(self) -> float:
        """The seconds of this stretch by the chief's clock, so that all machines decide alike."""
        self.state.stretch.seconds = self.team.chiefs(time.perf_counter() - self.began)
        return self.state.stretch.seconds

    @property
    def _checkpoint(self) -> Path | None:
        """Each stretch keeps its own, because calibration and scoring need the weights that it ended with."""
        name = f"last_fit_{self.stretches - 1}" if self.schedule.is_last_fit else "training"
        return self.folder and self.folder / f"{name}.npz"

    def _save(self) -> None:
        self.saved_at, path = self.state.stretch.seconds, self._checkpoint
        if path and self.has_diverged and not self.kept_weights:
            path.unlink(missing_ok=True)  # it would only lead here again
        elif path:
            checkpoints.save(Checkpoint(self.state, self.learn.snapshot(), self.kept_weights), path)

    def _resume(self) -> None:
        path = self._checkpoint
        if content := self.team.chiefs_bytes(path.read_bytes() if path and path.exists() else b""):
            saved = checkpoints.load(content, self.learn.snapshot(), self.replicas.weights(), path)
            self.state, self.kept_weights = saved.state, saved.kept_weights
            self.learn.restore(saved.variables)

    def _feed(self, step: int) -> tuple[Examples, float]:
        self.rate = self.schedule.rate(self._done(step + 1))
        batch = self.schedule.examples[self.batches[step - self.state.stretch.epoch_start]]
        if self.vary:
            batch = self.vary(batch, np.random.default_rng([self.settings.seed, step]))
        return batch, self.rate

    def _done(self, step: int) -> float:
        epochs = len(self.state.history) + (step - self.state.stretch.epoch_start) / len(self.batches)
        return self.schedule.done(epochs, time.perf_counter() - self.began)

    def _report(self, finished: Epoch | None = None) -> None:
        done = self._done(self.state.step)
        left = self.state.stretch.seconds * (1 - done) / done
        history, schedule = self.state.history, self.schedule
        epoch = finished.number if finished else len(history) + 1
        last, where = schedule.epochs[-1], describe_devices(devices.kind(), self.team.size)
        self.watch(Progress(epoch, last, done, left, schedule.is_last_fit, history, finished, where))
