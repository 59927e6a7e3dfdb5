"""The baseline for anomalies: ridge regression's forecasts, with limits of their own."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from seqkit.data.spans import Array, Examples
from seqkit.tasks.anomalies.alarms import fit_limits
from seqkit.tasks.anomalies.signs import SIGNS
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.forecasting.baselines.window_ridge import WindowRidge, fit_ridges


@dataclass(frozen=True)
class RidgeAlarm(WindowRidge):
    limits: Array = field(default_factory=lambda: np.array([[sign.min_limit] for sign in SIGNS.values()]))

    @classmethod
    def fit(cls, train: Examples) -> Self:
        """Uses a fixed penalty, since choosing one by its score would leak the known anomalies."""
        if ridges := fit_ridges(train):
            return cls(**vars(ridges[len(ridges) // 2]))
        return cls(np.zeros((2, train.targets.lengths[0])), train.targets.values.shape[1])  # flat windows

    def __call__(self, examples: Examples) -> Array:
        return self.forecast(examples)

    def calibrated(self, first_fit: Baseline, validation: Examples) -> Self:
        return replace(self, limits=fit_limits(first_fit, validation))
