"""The CTC loss and its gradient, which sum every way to spread a text over the frames."""

from contextlib import suppress
from functools import partial
from math import exp, log

import numpy as np
from numba import njit

from seqkit.kernels.buffers import Array
from seqkit.kernels.threads import THREADS, run_together

NEVER = -1e30  # the logarithm of no chance
NEGLIGIBLE = -16.0  # beside 1, in 32 bits


def ctc(log_probabilities: Array, frames: Array, targets: Array) -> tuple[Array, Array]:
    """Each row's loss, and its gradient. Token 0 is the blank, and -1 pads the targets.

    A row whose text does not fit in its frames has neither.
    """
    losses, gradients = np.zeros(len(frames), np.float32), np.zeros_like(log_probabilities)
    threads = min(THREADS, len(frames))
    run_together(
        [
            partial(_rows, log_probabilities, frames, targets, losses, gradients, first, threads)
            for first in range(threads)
        ]
    )
    return losses, gradients


@njit(inline="always")
def _log_sum(one: float, two: float, three: float) -> float:
    most = max(one, two, three)
    total = 0.0
    for value in (one, two, three):
        if value == most:
            total += 1.0
        elif value - most > NEGLIGIBLE:
            total += exp(value - most)
    return most + log(total) if total > 1 else most


@njit(nogil=True)
def _rows(
    scores: Array, frames: Array, targets: Array, losses: Array, gradients: Array, first: int, stride: int
) -> None:
    for row in range(first, len(frames), stride):
        tokens = (targets[row] >= 0).sum()
        # The states are the tokens with a blank around each, and two more at each end that are never reached.
        steps, states = frames[row], 2 * tokens + 1
        said = np.zeros(states + 4, np.int32)
        said[3 : states + 1 : 2] = targets[row, :tokens]
        ahead = np.full((steps + 1, states + 4), NEVER)
        ahead[0, 2] = 0
        for step in range(steps):
            before = ahead[step]
            for state in range(max(2, states + 2 - 2 * (steps - step)), min(states + 2, 2 * step + 4)):
                skip = before[state - 2] if said[state] != said[state - 2] else NEVER
                ahead[step + 1, state] = (
                    _log_sum(before[state], before[state - 1], skip) + scores[row, step, said[state]]
                )
        total = _log_sum(ahead[steps, states + 1], ahead[steps, states], NEVER)
        if total < NEVER / 2:
            continue
        losses[row] = -total
        after = np.full(states + 4, NEVER)
        after[states + 1] = 0
        for step in range(steps - 1, -1, -1):
            for state in range(max(2, states + 2 - 2 * (steps - step)), states + 2):
                skip = after[state + 2] if said[state] != said[state + 2] else NEVER
                rest = _log_sum(after[state], after[state + 1], skip)
                share = ahead[step + 1, state] + rest - total
                if share > NEGLIGIBLE:
                    gradients[row, step, said[state]] -= exp(share)
                after[state] = rest + scores[row, step, said[state]]


with suppress(RuntimeError):  # no folder can be written to
    _rows.enable_caching()
