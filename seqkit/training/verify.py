"""Checking that the exported graph gives the outputs of the Keras model that is saved."""

from typing import Any

import numpy as np
import tensorflow as tf

from seqkit.data.batches import subsample
from seqkit.data.encoders.offsets import Offsets
from seqkit.data.spans import INPUTS, Examples
from seqkit.tasks.inference import Graph, memory_of, next_state

EXAMPLES = 8
MAX_VALUES = 100_000  # of their inputs together, though two examples are always checked
STEPS = 128  # over thousands of steps, rounding alone can part two correct networks
TOLERANCE = 1e-3  # of the outputs' range, so that a high level does not hide a difference
ROUNDING = 1e-4  # of the largest output


def verify(model: Any, graph: Graph, examples: Examples, offsets: Offsets | None = None) -> None:
    size = examples.main[:1].last(STEPS).padded(graph.steps).size
    examples = examples[subsample(len(examples), min(max(MAX_VALUES // max(size, 1), 2), EXAMPLES))]
    examples = offsets.subtracted(examples) if offsets else examples
    feed = examples.with_main(examples.main.last(STEPS)).padded(graph.steps)
    keras_feed, returned = feed, graph(feed)
    if "tokens" in (tensor.name for tensor in model.inputs):
        tokens = examples.targets.last(STEPS).padded()
        keras_feed = feed | {"tokens": tokens}  # the Keras model holds its decoder
        graph, feed = graph.decoder, {INPUTS: tokens} | memory_of(returned)
        returned = graph(feed)
    if state := next_state(returned):  # any state but zero shows that it is carried
        keras_feed, returned = keras_feed | state, graph(feed | state)
    given = [keras_feed[tensor.name] for tensor in model.inputs]
    was_rounding = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)  # a GPU's shortcut, good to 3 digits
    try:
        expected = tf.nest.flatten(tf.function(model, autograph=False)(given if given[1:] else given[0]))
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_rounding)
    for found, wanted in zip(returned.values(), expected, strict=True):
        gap, size = np.abs(found - wanted.numpy()).max(), np.abs(wanted.numpy()).max()
        if not gap <= TOLERANCE * np.ptp(wanted.numpy()) + ROUNDING * size + 1e-6:
            raise RuntimeError(f"the ONNX model differs from Keras by {gap:.3g}, on values up to {size:.3g}")
