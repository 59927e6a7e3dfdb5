from itertools import groupby, product

import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from seqkit.kernels.ctc import ctc
from seqkit.network.heads import ctc_in_keras
from seqkit.training.fused import ctc_in_kernels


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.integers(1, 2), max_size=5), st.integers(1, 6))
def test_the_loss_sums_every_path_that_spells_the_text(text, frames):
    scores = log_softmax(np.random.default_rng(frames).normal(size=(1, 6, 3)), axis=2).astype("float32")
    chance = sum(
        np.exp(scores[0, range(frames), path].sum())
        for path in product(range(3), repeat=frames)
        if [token for token, _ in groupby(path) if token] == text
    )
    [loss], gradients = ctc(scores, np.array([frames], "int32"), np.array([[*text, -1]], "int32"))
    assert_allclose(loss, -np.log(chance) if chance else 0, atol=1e-4)
    assert_allclose(gradients[0].sum(axis=1), -1.0 * (np.arange(6) < frames * bool(chance)), atol=1e-4)


def test_losses_and_gradients_equal_keras():
    random = np.random.default_rng(0)
    logits, frames = (
        tf.constant(random.normal(0, 3, (5, 300, 7)), tf.float32),
        tf.constant([300, 200, 9, 1, 50]),
    )
    targets = np.where(np.arange(80) < [[80], [3], [4], [1], [0]], random.integers(1, 7, (5, 80)), -1)
    results = []
    for loss_of in (ctc_in_kernels, ctc_in_keras):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = loss_of(logits, frames, tf.constant(targets, tf.int32))
            weighed = losses * [1, 2, 1, 0.5, 1]
        results.append((losses, tape.gradient(weighed, logits)))
    assert_allclose(results[0][0], results[1][0], rtol=1e-4)
    assert_allclose(results[0][1], results[1][1], atol=2e-3)
