"""A stretch of training: which examples, for how long, and at what learning rate."""

import math
from dataclasses import dataclass

from seqkit.data.spans import Examples

WARM_UP = 0.03  # the share over which the learning rate rises
FINAL_RATE = 0.02  # as a share of the highest


@dataclass(frozen=True)
class Schedule:
    examples: Examples
    epochs: range  # their numbers
    highest_rate: float
    seconds: float  # infinite without a time limit
    is_last_fit: bool

    def done(self, epochs: float, seconds: float) -> float:
        """The share that is over after so many epochs in all: by count, or by the clock if that is more."""
        by_count = (epochs - (self.epochs.start - 1)) / len(self.epochs)
        return min(max(by_count, seconds / self.seconds), 1)

    def rate(self, done: float) -> float:
        falling = (1 + math.cos(math.pi * done)) / 2
        return self.highest_rate * min(done / WARM_UP, FINAL_RATE + (1 - FINAL_RATE) * falling)
