"""Exponential smoothing and the Theta method, both on the seasonally adjusted history."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import Array
from seqkit.tasks.forecasting.baselines.history import LocalMethod

CYCLES = 6  # of the longest season, from which the seasonal indices are taken
SMOOTHED_STEPS = 200  # the latest, on which the parameters are chosen
ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
TRENDS = ((0.01, 0.98), (0.1, 0.95), (0.3, 0.9))  # beta as a share of alpha, and the damping
# Each is (3, models): alpha, beta and the damping, which is 0 for a model without a trend.
SIMPLE = np.array([ALPHAS, *np.zeros((2, len(ALPHAS)))])
DAMPED = np.array([(alpha, alpha * beta, phi) for beta, phi in TRENDS for alpha in ALPHAS]).T


@dataclass(frozen=True)
class ExponentialSmoothing(LocalMethod):
    """Simple or with a damped trend, whichever has the lower AIC on each history."""

    seasons: Array

    @property
    def name(self) -> str:
        return "exponential smoothing"

    @property
    def lookback(self) -> int:
        return max(CYCLES * int(self.seasons.max(initial=0)), SMOOTHED_STEPS)

    def extrapolate(self, history: Array, lengths: Array) -> Array:
        from seqkit.tasks.forecasting.baselines.recursions import deseasonalise  # Numba is slow to import

        adjusted, factors, terms = deseasonalise(history, self.seasons, self.horizon)
        return np.asarray(self._trend(np.ascontiguousarray(adjusted[:, -SMOOTHED_STEPS:])) * factors + terms)

    def _trend(self, adjusted: Array) -> Array:
        from seqkit.tasks.forecasting.baselines.recursions import smooth

        level, slope, _, _, damping = smooth(adjusted, np.ascontiguousarray(np.hstack([SIMPLE, DAMPED])))
        ahead = np.cumprod(np.broadcast_to(damping[:, None], (len(level), self.horizon)), axis=1)
        return np.asarray(level[:, None] + slope[:, None] * ahead.cumsum(axis=1))


class Theta(ExponentialSmoothing):
    """Simple smoothing with half of the least-squares slope as a drift (Hyndman and Billah, 2003)."""

    @property
    def name(self) -> str:
        return "Theta method"

    def _trend(self, adjusted: Array) -> Array:
        from seqkit.tasks.forecasting.baselines.recursions import smooth

        level, _, line, alpha, _ = smooth(adjusted, SIMPLE)
        lag = (1 - (1 - alpha) ** np.count_nonzero(~np.isnan(adjusted), axis=1)) / alpha
        return np.asarray(level[:, None] + line[:, None] / 2 * (np.arange(self.horizon) + lag[:, None]))
