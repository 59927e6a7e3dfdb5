"""The baseline for anomalies: ridge regression's forecasts, with limits of their own."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from seqkit.data.spans import Array, Examples
from seqkit.tasks.anomalies.alarms import MIN_LIMITS, fit_limits
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.forecasting.baselines import WindowRidge, fit_ridges


@dataclass(frozen=True)
class RidgeAlarm(WindowRidge):
    limits: Array = field(default_factory=lambda: np.array(MIN_LIMITS)[:, None])

    @classmethod
    def fit(cls, train: Examples) -> Self:
        """Uses a fixed penalty, since choosing one by its score would leak the known anomalies."""
        horizon, channels = int(train.targets.lengths[0]), train.targets.values.shape[1]
        ridges = fit_ridges(train, horizon, channels)  # none where every window is flat
        return cls(ridges[len(ridges) // 2].weights if ridges else np.zeros((2, horizon)), channels)

    def __call__(self, examples: Examples) -> Array:
        return self.forecast(examples)

    def calibrated(self, first_fit: Baseline, validation: Examples) -> Self:
        return replace(self, limits=fit_limits(first_fit, validation))
