"""Ridge regression from a target's own window to its horizon."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Array, Examples
from seqkit.tasks.baselines.base import BATCH_NUMBERS
from seqkit.tasks.forecasting.baselines.base import ForecastBaseline, last_steps

MAX_LAGS = 1024
MAX_WINDOWS, MAX_NUMBERS = 50_000, 5_000_000  # in one fit
PENALTIES = (1e-4, 1e-2, 0.3)  # per training window
OUTLIER_SPREADS = 5  # a target further from its window's level than this many spreads weighs less
IMPUTATION_ROUNDS = 8


@dataclass(frozen=True)
class WindowRidge(ForecastBaseline):
    weights: Array  # (lags + 1, horizon), shared by the channels
    channels: int

    @property
    def name(self) -> str:
        return "ridge regression on the window"

    def forecast(self, examples: Examples) -> Array:
        past, lags, horizon = examples.main, len(self.weights) - 1, self.weights.shape[1]
        forecasts = np.empty((len(past), horizon, self.channels), past.values.dtype)
        size = max(BATCH_NUMBERS // ((lags + horizon) * self.channels), 1)
        for first in range(0, len(past), size):
            rows = slice(first, first + size)
            windows = past.values[last_steps(past[rows], lags), : self.channels].swapaxes(1, 2)
            features, level = _centre_windows(windows.reshape(-1, lags))
            future = features @ self.weights + level
            forecasts[rows] = future.reshape(-1, self.channels, horizon).swapaxes(1, 2)
        return forecasts


def fit_ridges(train: Examples) -> list[WindowRidge]:
    horizon, channels = int(train.targets.lengths[0]), train.targets.values.shape[1]
    # A quantile, so that a rare long history does not widen all the others.
    lags = min(int(np.quantile(train.main.lengths, 0.99, method="lower")), MAX_LAGS)
    sample = subsample(len(train) * channels, min(MAX_WINDOWS, MAX_NUMBERS // (lags + horizon)))
    train, channel = train[sample // channels], sample[:, None] % channels
    features, level = np.empty((len(train), lags + 1)), np.empty((len(train), 1))
    for chunk in np.array_split(np.arange(len(train)), features.size // BATCH_NUMBERS + 1):
        windows = train.main.values[last_steps(train.main[chunk], lags), channel[chunk]]
        features[chunk], level[chunk] = _centre_windows(windows)
    future = train.targets.values[last_steps(train.targets, horizon), channel] - level
    spread, missing = features[:, -1], np.isnan(future)
    rows = (spread > 0) & ~missing.all(axis=1)
    if not rows.any():
        return []
    future[missing] = 0
    scale = np.maximum(spread, np.sqrt(np.square(future).mean(axis=1)) / OUTLIER_SPREADS)[rows, None]
    future, missing = future[rows] / scale, missing[rows]
    features = features if rows.all() else features[rows]
    features /= scale

    gram, ridges = features.T @ features, list[WindowRidge]()
    for penalty in PENALTIES:
        inverse = np.linalg.inv(gram + penalty * len(features) * np.eye(lags + 1))
        weights = inverse @ (features.T @ future)
        # Imputing gaps with the fit's predictions tends to the fit without them, with no solve per step.
        for _ in range(IMPUTATION_ROUNDS if missing.any() else 0):
            np.copyto(future, features @ weights, where=missing)
            weights = inverse @ (features.T @ future)
        ridges.append(WindowRidge(weights, channels))
    return ridges


def _centre_windows(windows: Array) -> tuple[Array, Array]:
    """Returns the windows minus their mean, with their spread as a last column, and that mean.

    The spread stands in for an intercept. A forecast then scales with its window with no division,
    and a constant window stays constant.
    """
    level = windows.mean(axis=1, keepdims=True, dtype=np.float64)
    centred = windows - level
    return np.hstack([centred, np.sqrt(np.square(centred).mean(axis=1, keepdims=True))]), level
