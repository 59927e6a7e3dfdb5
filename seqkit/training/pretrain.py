"""Pretraining the forecaster on synthetic series."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from seqkit.network.forecaster.model import PretrainedForecaster, forecast_loss
from seqkit.network.forecaster.variables import load_variables, save_variables
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.batches import Batch, pretraining_batch
from seqkit.training.fused import recur_fastest

PEAK_RATE, WEIGHT_DECAY = 1.5e-3, 0.02
WARM_UP_STEPS = 100
DECAY_SHARE = 0.6  # of the steps, over which the learning rate falls to 0
CHECKPOINT_STEPS = 500


class Pretraining:
    def __init__(self, seed: int, steps: int, checkpoint: Path) -> None:
        self.seed, self.steps, self.checkpoint = seed, steps, checkpoint
        self.forecaster = PretrainedForecaster(seed=seed + 1)
        for layer in (self.forecaster.mixture, self.forecaster.spread):  # start from the reference forecast
            layer.kernel.assign(layer.kernel * 0.05)
        # Muon reaches a given loss in far fewer steps than Adam, which it leaves the output layers to.
        self.optimizer = keras.optimizers.Muon(
            PEAK_RATE,
            weight_decay=WEIGHT_DECAY,
            adam_weight_decay=WEIGHT_DECAY,
            exclude_layers=["mixture", "spread"],
            exclude_embeddings=False,
            global_clipnorm=1.0,
        )
        self.optimizer.build(self.forecaster.weights)
        self.variables = self.forecaster.weights + self.optimizer.variables
        if checkpoint.exists():
            load_variables(self.variables, checkpoint)

    def run(self) -> Iterator[tuple[int, float]]:
        """Trains from the checkpoint on. Yields the steps done and their mean loss at each new checkpoint."""
        # Every table keeps its width, and only its length changes.
        example = pretraining_batch(self.seed, 0)
        tables = {name: tf.TensorSpec((None, *a.shape[1:]), a.dtype) for name, a in example.plan.items()}
        signature = Batch(*[tf.TensorSpec((None, None))] * 4, tables)  # type: ignore[call-arg]
        step = tf.function(self._step, [signature], autograph=False)
        losses, first = [], int(self.optimizer.iterations) + 1
        with ThreadPoolExecutor(1) as pool:  # draws the next batch meanwhile
            upcoming = pool.submit(pretraining_batch, self.seed, first)
            for done in range(first, self.steps + 1):
                batch, upcoming = upcoming.result(), pool.submit(pretraining_batch, self.seed, done + 1)
                left = (1 - (done - 1) / self.steps) / DECAY_SHARE
                self.optimizer.learning_rate = PEAK_RATE * min(done / WARM_UP_STEPS, left, 1)
                losses.append(float(step(batch)))
                if done % CHECKPOINT_STEPS == 0 or done == self.steps:
                    save_variables(self.variables, self.checkpoint)
                    yield done, float(np.mean(losses))
                    losses = []

    def _step(self, batch: Batch) -> Tensor:
        with tf.GradientTape() as tape:
            forecast = self.forecaster(batch.values, batch.observed, batch.plan, recur_fastest, training=True)
            loss = tf.reduce_mean(forecast_loss(forecast, batch.targets) * batch.scored)
        weights = self.forecaster.weights
        self.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss
