"""Croston's method for intermittent demand, with the bias correction of Syntetos and Boylan (SBA)."""

import numpy as np

from seqkit.data.spans import Array
from seqkit.tasks.forecasting.baselines.history import LocalMethod

ALPHA = 0.1


class Croston(LocalMethod):
    """Smooths the sizes of the demands and the intervals between them, and forecasts their ratio."""

    @property
    def name(self) -> str:
        return "Croston's method (SBA)"

    def extrapolate(self, history: Array, lengths: Array) -> Array:
        demands = np.nan_to_num(history)
        # Each step belongs to the interval that the next demand ends: 1 for the latest, 0 for none yet.
        interval = np.cumsum(demands[:, ::-1] != 0, axis=1)[:, ::-1]
        decay = np.append(0, (1 - ALPHA) ** np.arange(history.shape[1]))
        weights = decay[interval] * np.where(interval == interval[:, :1], 1, ALPHA)  # the first starts it
        size, steps = ((weights * values).sum(axis=1) for values in (demands, ~np.isnan(history)))
        return np.asarray((1 - ALPHA / 2) * size / np.maximum(steps, 1))[:, None]
