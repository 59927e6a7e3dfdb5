"""Random draws for a batch of synthetic series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Draws:
    """Draws a (count, 1) parameter for each series, or (count, steps) values for each step."""

    rng: np.random.Generator
    count: int
    steps: int

    def uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, (self.count, 1))

    def log_uniform(self, low: float, high: float) -> Array:
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def chance(self, probability: float | Array) -> Array:
        return self.uniform(0, 1) < probability

    def sign(self, positive: float) -> Array:
        return np.where(self.chance(positive), 1.0, -1.0)

    def normal(self, steps: int | None = None) -> Array:
        return self.rng.standard_normal((self.count, steps or self.steps))

    def rare(self, probability: Array) -> Array:
        """Returns normal values at this share of the steps, and 0 at the others."""
        happens = self.rng.random((self.count, self.steps)) < probability
        values = np.zeros(happens.shape)
        values[happens] = self.rng.standard_normal(happens.sum())
        return values


@njit
def autoregress(shocks: Array, memory: Array) -> Array:
    """Returns an AR(1) process for each row, with the spread of its shocks from the first step on."""
    values = shocks.copy()
    for row in range(len(values)):
        kept = memory[row, 0]
        fresh = np.sqrt(1 - kept**2)
        for step in range(1, values.shape[1]):
            values[row, step] = kept * values[row, step - 1] + fresh * values[row, step]
    return values
