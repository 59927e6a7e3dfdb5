"""Harmonic regression: least squares on a trend and on the seasons' sines and cosines, for each history."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from seqkit.data.spans import Array
from seqkit.tasks.forecasting.baselines.history import LocalMethod

CYCLES = 4  # of the longest season
MIN_LOOKBACK, MAX_LOOKBACK = 64, 4096
HARMONICS = (6, 3)  # of the shorter season and of the longer
MIN_CYCLES = 1.5  # with fewer, a season cannot be told from the trend


@dataclass(frozen=True)
class HarmonicRegression(LocalMethod):
    seasons: Array

    @property
    def name(self) -> str:
        return "regression on trend and seasons"

    @property
    def lookback(self) -> int:
        return min(max(CYCLES * int(self.seasons.max(initial=0)), MIN_LOOKBACK), MAX_LOOKBACK)

    def extrapolate(self, history: Array, lengths: Array) -> Array:
        waves, needed = _design(tuple(self.seasons.tolist()), self.lookback, self.horizon)
        past, future, last = waves[: self.lookback], waves[self.lookback :], history[:, -1:]
        moments = np.nan_to_num(history - last) @ past[-history.shape[1] :]
        weights = np.zeros_like(moments)
        for length in np.unique(lengths):  # histories of one length share their design
            rows, used = np.ix_(lengths == length, needed <= length)
            design = past[-length:, used[0]]
            weights[rows, used] = np.linalg.solve(design.T @ design, moments[rows, used].T).T
        return np.asarray(last + weights @ future.T)


@lru_cache(maxsize=1)
def _design(seasons: tuple[int, ...], lookback: int, horizon: int) -> tuple[Array, Array]:
    """Returns the (lookback + horizon, terms) regressors, and the history that each term needs."""
    time = np.arange(-lookback, horizon)
    terms = [(np.ones(len(time)), 1.0), (time / lookback, 3.0)]
    needs: dict[float, float] = {}  # by frequency, since two seasons may share one
    for season, harmonics in zip(seasons, HARMONICS, strict=False):
        for harmonic in range(1, min(harmonics, season // 2) + 1):
            needs.setdefault(harmonic / season, MIN_CYCLES * season + 1)
    for frequency, needed in needs.items():
        waves = (np.cos, np.sin) if frequency < 0.5 else (np.cos,)  # there the sine is always 0
        terms += [(wave(2 * np.pi * frequency * time), needed) for wave in waves]
    columns, lengths = zip(*terms, strict=True)
    return np.stack(columns, axis=1), np.array(lengths)
