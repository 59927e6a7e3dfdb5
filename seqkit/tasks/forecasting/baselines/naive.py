"""Repeating the last value or season."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import Array, Examples
from seqkit.tasks.forecasting.baselines.base import ForecastBaseline


@dataclass(frozen=True)
class SeasonalNaive(ForecastBaseline):
    season: int
    horizon: int
    channels: int

    @property
    def name(self) -> str:
        return "naive (last value)" if self.season == 1 else f"seasonal naive ({self.season} steps)"

    def forecast(self, examples: Examples) -> Array:
        past = examples.main
        seasons = np.where(past.lengths >= self.season, self.season, 1)[:, None]
        steps = (past.starts + past.lengths)[:, None] - seasons + np.arange(self.horizon) % seasons
        return np.asarray(past.values[steps, : self.channels])
