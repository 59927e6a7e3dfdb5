"""The CTC loss and its gradient, by the forward-backward algorithm over all alignments."""

from contextlib import suppress
from functools import partial
from math import exp, log

import numpy as np
from numba import njit

from seqkit.kernels.buffers import Array
from seqkit.kernels.threads import THREADS, run_parallel

LOG_ZERO = -1e30  # stands for minus infinity
NEGLIGIBLE = -16.0  # the log of a term that vanishes beside 1 in 32 bits


def ctc(log_probabilities: Array, frames: Array, targets: Array) -> tuple[Array, Array]:
    """Returns each row's loss, and its gradient. Token 0 is the blank, and -1 pads the targets.

    Both are zero for a row whose transcript does not fit in its frames.
    """
    losses, gradients = np.zeros(len(frames), np.float32), np.zeros_like(log_probabilities)
    threads = min(THREADS, len(frames))
    run_parallel(
        [
            partial(_ctc_rows, log_probabilities, frames, targets, losses, gradients, first, threads)
            for first in range(threads)
        ]
    )
    return losses, gradients


@njit(inline="always")
def _logsumexp(one: float, two: float, three: float) -> float:
    largest = max(one, two, three)
    total = 0.0
    for value in (one, two, three):
        if value == largest:
            total += 1.0
        elif value - largest > NEGLIGIBLE:
            total += exp(value - largest)
    return largest + log(total) if total > 1 else largest


@njit(nogil=True)
def _ctc_rows(
    scores: Array, frames: Array, targets: Array, losses: Array, gradients: Array, first: int, stride: int
) -> None:
    for row in range(first, len(frames), stride):
        tokens = (targets[row] >= 0).sum()
        # The states are the tokens with a blank around each, and two more at each end that are never reached.
        steps, states = frames[row], 2 * tokens + 1
        labels = np.zeros(states + 4, np.int32)
        labels[3 : states + 1 : 2] = targets[row, :tokens]
        alpha = np.full((steps + 1, states + 4), LOG_ZERO)
        alpha[0, 2] = 0
        for step in range(steps):
            before = alpha[step]
            for state in range(max(2, states + 2 - 2 * (steps - step)), min(states + 2, 2 * step + 4)):
                skip = before[state - 2] if labels[state] != labels[state - 2] else LOG_ZERO
                alpha[step + 1, state] = (
                    _logsumexp(before[state], before[state - 1], skip) + scores[row, step, labels[state]]
                )
        total = _logsumexp(alpha[steps, states + 1], alpha[steps, states], LOG_ZERO)
        if total < LOG_ZERO / 2:
            continue
        losses[row] = -total
        beta = np.full(states + 4, LOG_ZERO)
        beta[states + 1] = 0
        for step in range(steps - 1, -1, -1):
            for state in range(max(2, states + 2 - 2 * (steps - step)), states + 2):
                skip = beta[state + 2] if labels[state] != labels[state + 2] else LOG_ZERO
                rest = _logsumexp(beta[state], beta[state + 1], skip)
                posterior = alpha[step + 1, state] + rest - total
                if posterior > NEGLIGIBLE:
                    gradients[row, step, labels[state]] -= exp(posterior)
                beta[state] = rest + scores[row, step, labels[state]]


with suppress(RuntimeError):  # no folder can be written to
    _ctc_rows.enable_caching()
