import os
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seqkit.kernels import recurrence as kernels
from seqkit.kernels.vectors import WIDTH
from seqkit.network.recurrence import Recurrence, classic_directions, recur_in_keras
from seqkit.recipe.layers import BiGru, BiLstm, Gru, Lstm
from seqkit.training.fused import recur_in_kernels


def outputs_and_gradients(recur, recurrence, values, lengths, pull):
    values = tf.constant(values)
    weights = [weight.value for layer in recurrence.directions for weight in layer.trainable_weights]
    with tf.GradientTape() as tape:
        tape.watch(values)
        outputs = recur(values, tf.constant(lengths))
        loss = tf.reduce_sum(outputs * pull)
    return [outputs, *map(tf.convert_to_tensor, tape.gradient(loss, [values, *weights]))]


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    layer=st.sampled_from([Lstm, Gru, BiLstm, BiGru]),
    lengths=st.lists(st.integers(0, 9), min_size=1, max_size=40),
    features=st.integers(1, 70),
    units=st.integers(1, 70),
    only_last=st.booleans(),
    threads=st.integers(1, 5),
)
@example(Lstm, [0], 1, 1, True, 1)
@example(BiGru, [1, 0, 1], 3, 5, False, 2)
@example(Gru, [9] * 33, 64, 32, True, 3)
@example(BiLstm, [40, 3, 17, 40, 29, 1, 0, 38, 40], 17, 100, False, 2)
def test_outputs_and_gradients_equal_stock_keras(layer, lengths, features, units, only_last, threads):
    random, lengths = np.random.default_rng(units), np.array(lengths, np.int32)
    directions = classic_directions(layer(units), "layer", features, count(1))
    recurrence = Recurrence(layer(units), directions, only_last)
    for direction in recurrence.directions:
        direction.cell.bias.assign(random.normal(size=direction.cell.bias.shape))
    values = random.normal(size=(len(lengths), max(lengths.max(), 1), features)).astype(np.float32)
    real = (lengths > 0)[:, None] if only_last else (np.arange(values.shape[1]) < lengths[:, None])[..., None]
    pull = random.normal(size=(*real.shape[:-1], units * layer.directions)).astype(np.float32)

    def stock(values, lengths):
        return recur_in_keras(recurrence, values, tf.maximum(lengths, 1), [], True)[0] * real

    def fused(values, lengths, training=True):
        return recur_in_kernels(recurrence, values, lengths, [], training)[0]

    expected = outputs_and_gradients(stock, recurrence, values, lengths, pull)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "THREADS", threads)
        patch.setattr(kernels, "MIN_WORK", 1)
        found = outputs_and_gradients(fused, recurrence, values, lengths, pull)
        validated = fused(tf.constant(values), tf.constant(lengths), training=False)
    for ours, theirs in zip([validated, *found], [expected[0], *expected], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


def test_buffers_of_an_earlier_batch_leave_no_trace():
    random = np.random.default_rng(0)
    weights = [random.normal(size=shape).astype(np.float32) for shape in [(3, 20), (5, 20), (20,)]]
    values, lengths = random.normal(size=(7, 30, 3)).astype(np.float32), np.arange(7, dtype=np.int32) * 5
    fresh, used = (kernels.Recurrence("lstm", 3, 5, 1, only_last=False) for _ in range(2))
    used.backward(
        used.forward(np.full((9, 60, 3), np.nan, "f"), np.full(9, 60, np.int32), weights, True), True
    )
    first, second = (
        kernel.backward(kernel.forward(values, lengths, weights, True), True) for kernel in (fresh, used)
    )
    assert all(np.array_equal(one, other) for one, other in zip(first, second, strict=True))


@pytest.mark.skipif(WIDTH != 16, reason="the host has no wider vectors than AVX2's")
def test_the_same_holds_with_avx2():
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    script = (
        "import sys, pytest; from seqkit.kernels.vectors import WIDTH; assert WIDTH == 8;"
        f"sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', {__file__!r}]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | narrow, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
