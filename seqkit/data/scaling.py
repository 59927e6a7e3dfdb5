"""The statistics by which the network's adapter scales each feature."""

import numpy as np
from pydantic import BaseModel

from seqkit.data.spans import Array


class Scaling(BaseModel):
    """Per feature: `(compress(value) - mean) / spread`.

    `compress` is `asinh(value / knee)` where `knee` is not 0: a logarithm that also takes zero and
    negative values.
    """

    knee: list[float] = []
    mean: list[float] = []
    spread: list[float] = []

    @property
    def features(self) -> int:
        return len(self.mean)

    @property
    def typical(self) -> Array:
        """The values that scale to zero."""
        knee, mean = np.array(self.knee), np.array(self.mean)
        return np.where(knee > 0, knee * np.sinh(mean * (knee > 0)), mean)

    def compress(self, values: Array, feature: int) -> Array:
        return np.arcsinh(values / self.knee[feature]) if self.knee[feature] else values

    def add(self, training_values: Array, log: bool = False) -> None:
        missing = np.isnan(training_values)
        values = (training_values[~missing] if missing.any() else training_values).astype(
            np.float64, copy=False
        )
        positive = values[values > 0] if log else values[:0]
        knee = float(np.quantile(positive, 0.001)) if len(positive) else 0.0
        self.knee.append(
            knee / 10 if len(positive) == len(values) else knee
        )  # with no zeros, a true logarithm
        values = self.compress(values, -1)
        mean, spread = (float(values.mean()), float(values.std())) if len(values) else (0.0, 0.0)
        constant = spread <= 1e-7 * abs(mean) or spread < 1e-30  # as far as 32 bits can tell
        self.mean.append(mean)
        self.spread.append(max(abs(mean), 1.0) if constant else spread)

    def add_flags(self, count: int) -> None:
        self.knee += [0.0] * count
        self.mean += [0.0] * count
        self.spread += [1.0] * count
