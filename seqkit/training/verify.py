"""Checking that the exported graph gives the answers of the Keras model that is saved."""

from typing import Any

import numpy as np
import tensorflow as tf

from seqkit.data.batches import subsample
from seqkit.data.encoders.offsets import Offsets
from seqkit.data.spans import Examples
from seqkit.tasks.inference import Graph

EXAMPLES = 8
MAX_VALUES = 100_000  # of their inputs together, though two examples are always checked
STEPS = 128  # over thousands of steps, rounding alone can part two correct networks
TOLERANCE = 1e-3  # of the outputs' range, so that a high level does not hide a difference
ROUNDING = 1e-4  # of the largest output


def verify(model: Any, graph: Graph, examples: Examples, offsets: Offsets | None = None) -> None:
    size = examples.main[:1].last(STEPS).padded(graph.steps).size
    examples = examples[subsample(len(examples), min(max(MAX_VALUES // max(size, 1), 2), EXAMPLES))]
    examples = offsets.subtracted(examples) if offsets else examples
    sample, future = (
        examples.main.last(STEPS),
        examples.padded().get("future"),
    )
    values, lengths = sample.padded(graph.steps), sample.lengths.astype(np.int32)
    feed = {"inputs": values, "lengths": lengths, "future": future}
    outputs, next_state = graph(values, lengths, (), future)
    names = [tensor.name for tensor in model.inputs]
    if "tokens" in names:
        graph, values, lengths, future = (
            graph.decoder,
            examples.targets.last(STEPS).padded(),
            next_state[0],
            outputs,
        )
        feed["tokens"] = values
        outputs, next_state = graph(values, lengths, (), future)
    if "state_0" in names:  # any state but zero shows that it is carried
        feed |= {f"state_{number}": array for number, array in enumerate(next_state)}
        outputs, next_state = graph(values, lengths, next_state, future)
    given = [feed[name] for name in names]
    was_rounding = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)  # a GPU's shortcut, good to 3 digits
    try:
        expected = tf.nest.flatten(tf.function(model, autograph=False)(given if given[1:] else given[0]))
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_rounding)
    for found, wanted in zip([outputs, *next_state], expected, strict=True):
        gap, size = np.abs(found - wanted.numpy()).max(), np.abs(wanted.numpy()).max()
        if not gap <= TOLERANCE * np.ptp(wanted.numpy()) + ROUNDING * size + 1e-6:
            raise RuntimeError(f"the ONNX model differs from Keras by {gap:.3g}, on values up to {size:.3g}")
