"""Training and validation steps, compiled, with many of them to one call into TensorFlow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from seqkit.data.spans import Array, Examples
from seqkit.network.heads import Aligned
from seqkit.network.model import Network
from seqkit.recipe.keys import Train
from seqkit.training.fused import ctc_in_kernels, recur_fastest
from seqkit.training.optimizers import Optimizer

Feed = Callable[[int], tuple[Examples, float]]  # step number → its batch and its learning rate
CARRIED_BLOCKS = 16


class Steps:
    """Runs a range of steps, and gives their summed loss and the number of targets in it."""

    def __init__(self, network: Network, like: Examples, feed: Feed, settings: Train | None) -> None:
        """Without `settings`, nothing is learned."""
        self.network, self.feed = network, feed
        self.weights = [weight.value for weight in network.weights]
        self.optimizer = Optimizer(self.weights, settings) if settings else None
        shapes = network.members[0].chain.state_shapes if network.head.carries_state else []
        self.carried = (
            [tf.Variable(tf.zeros((settings.batch_size, *shape))) for shape in shapes] if settings else []
        )
        inputs, lengths, targets, *future = self._arrays(like[:1])
        self.specs = [
            tf.TensorSpec((None, network.head.window, *inputs.shape[2:]), inputs.dtype),
            tf.TensorSpec((None,), lengths.dtype),
            tf.TensorSpec((None, None, *targets.shape[2:]), targets.dtype),
            *(tf.TensorSpec((None, *array.shape[1:]), array.dtype) for array in future),
            tf.TensorSpec((), tf.float32),
        ]
        self.compiled = tf.function(self._run, [tf.TensorSpec((), tf.int32)] * 2, autograph=False)

    def __call__(self, begin: int, end: int) -> Array:
        totals: Array = self.compiled(begin, end).numpy()
        return totals

    def _run(self, begin: Any, end: Any) -> Any:
        def body(step: Any, totals: Any) -> tuple[Any, Any]:
            return step + 1, totals + tf.cast(self._step(step), tf.float64)

        # In 32 bits, the sum would depend on how the steps are divided among calls, and so on the clock.
        start = begin, tf.zeros(2, tf.float64)
        return tf.while_loop(lambda step, _: step < end, body, start, parallel_iterations=1)[1]

    def _step(self, step: Any) -> Any:
        fed = tf.numpy_function(self._fetch, [step], [spec.dtype for spec in self.specs])
        for tensor, spec in zip(fed, self.specs, strict=True):
            tensor.set_shape(spec.shape)
        inputs, lengths, targets, *known, rate = fed
        if isinstance(self.network.head, Aligned):
            self.network.head.ctc = ctc_in_kernels
        future = known[0] if known else None
        if self.optimizer is None:
            return tf.stack(self.network.loss(inputs, lengths, targets, False, recur_fastest, future)[:2])
        state = [_some_cleared(kept, step) for kept in self.carried]
        with tf.GradientTape() as tape:
            total, count, state = self.network.loss(
                inputs, lengths, targets, True, recur_fastest, future, state
            )
            loss = total / tf.maximum(count, 1.0)
        for kept, tensor in zip(self.carried, state, strict=True):
            kept.assign(tensor)
        self.optimizer.apply(tape.gradient(loss, self.weights), rate, tf.cast(step + 1, tf.float32))
        return tf.stack([total, count])

    def _fetch(self, step: Array) -> tuple[Any, ...]:
        batch, rate = self.feed(int(step))
        return *self._arrays(batch), np.float32(rate)

    def _arrays(self, batch: Examples) -> tuple[Array, ...]:
        targets = batch.targets.padded(fill=-1)
        return (
            batch.inputs.padded(self.network.head.window),
            batch.inputs.lengths.astype(np.int32),
            targets.astype(np.float32 if targets.dtype.kind == "f" else np.int32, copy=False),
            *([] if batch.future is None else [batch.future.padded()]),
        )


def _some_cleared(state: Any, step: Any) -> Any:
    """Rows start afresh in turn. A network that never did would be lost at the start of a prompt."""
    goes_on = (tf.range(state.shape[0]) + step) % CARRIED_BLOCKS != 0
    return state * tf.reshape(tf.cast(goes_on, tf.float32), (-1,) + (1,) * (len(state.shape) - 1))
