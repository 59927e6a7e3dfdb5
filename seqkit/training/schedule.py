"""The learning rate schedule, a linear warm-up and cosine decay, and the length of a training phase."""

import math
from dataclasses import dataclass

from seqkit.data.spans import Examples

WARM_UP = 0.03  # the fraction of the phase over which the learning rate rises
FINAL_RATE = 0.02  # as a fraction of the peak


@dataclass(frozen=True)
class Schedule:
    examples: Examples
    epochs: range  # their numbers
    peak_rate: float
    seconds: float  # infinite without a time limit
    is_last_fit: bool

    def fraction_done(self, epochs: float, seconds: float) -> float:
        """Returns the fraction done after so many epochs in all: by epochs, or by time if that is more."""
        by_epochs = (epochs - (self.epochs.start - 1)) / len(self.epochs)
        return min(max(by_epochs, seconds / self.seconds), 1)

    def rate(self, done: float) -> float:
        cosine = (1 + math.cos(math.pi * done)) / 2
        return self.peak_rate * min(done / WARM_UP, FINAL_RATE + (1 - FINAL_RATE) * cosine)
