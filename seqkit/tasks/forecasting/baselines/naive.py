"""Repeating the last value or season, or going on from it in a straight line."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import Array, Examples
from seqkit.tasks.forecasting.baselines.base import ForecastBaseline, aligned
from seqkit.tasks.forecasting.baselines.history import LocalMethod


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


class Drift(LocalMethod):
    @property
    def name(self) -> str:
        return "drift"

    def extrapolate(self, history: Array, lengths: Array) -> Array:
        first, last = history[np.arange(len(history)), -lengths], history[:, -1]
        slope = (last - first) / np.maximum(lengths - 1, 1)
        return np.asarray(last[:, None] + np.outer(slope, np.arange(1, self.horizon + 1)))


def naive_methods(seasons: list[int], horizon: int, channels: int) -> list[ForecastBaseline]:
    periods = dict.fromkeys([1, *seasons, *aligned(seasons)])
    return [*(SeasonalNaive(period, horizon, channels) for period in periods), Drift(horizon, channels)]
