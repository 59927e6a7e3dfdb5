"""Forecasting past the network's horizon, by feeding sample paths back to it and pooling their forecasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.data.time.horizon import Horizon, append_forecasts, windows_at
from seqkit.notes import collect_notes
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.tasks.forecasting.grid import (
    FORECAST,
    GRID,
    HIGH,
    LOW,
    LOWER,
    MEDIAN,
    SCORES,
    SHARES,
    UPPER,
    has_grid,
    locate,
)
from seqkit.tasks.predictors import Predictor

PATHS = 32
CHUNK_ROWS = 500_000  # of all paths' windows and horizons that are held at once

Windows = Callable[[Rows, Array, Rows], Examples]  # (history, origins, future rows) → the network's inputs


@dataclass(frozen=True)
class Recursion:
    """Forecasts the rows of `horizon`, wherever they lie, after each of `ends`."""

    model: Predictor
    windows: Windows
    schema: Schema
    window: int
    reach: int  # the network's own horizon
    rows: Rows
    ends: Array
    horizon: Horizon

    def __call__(self, examples: Examples) -> Array:
        """`examples` are the network's inputs at `ends`. Steps within its reach are its own forecasts."""
        first, steps = self.model(examples), self.horizon.steps_ahead
        outputs = first[np.arange(len(steps))[:, None], np.minimum(steps, self.reach) - 1]
        passes = (steps[:, -1] - 1) // self.reach
        # A window may begin in a gap, which is filled from the rows before it.
        filled = pl.col(pl.Float64).forward_fill().over(pl.Series(self.rows.sequence))
        rows = replace(self.rows, frame=self.rows.frame.with_columns(filled)) if passes.any() else self.rows
        for count in np.unique(passes[passes > 0]):
            origins = np.flatnonzero(passes == count)
            history = windows_at(rows, self.ends[origins], self.window)
            size = max(CHUNK_ROWS // (PATHS * (history.lengths.max() + self.reach * count)), 1)
            for begin in range(0, len(origins), size):
                chunk = origins[begin : begin + size]
                ends = np.flatnonzero(history.last)[begin : begin + size]
                path = self._continued(windows_at(history, ends, self.window), chunk, first[chunk], count)
                outputs[chunk] = path[np.arange(len(chunk))[:, None], steps[chunk] - 1]
        return np.asarray(outputs)

    def _continued(self, history: Rows, origins: Array, first: Array, passes: int) -> Array:
        """Returns the outputs of all steps, in the first pass and in `passes` more."""
        ends, later = np.repeat(np.flatnonzero(history.last), PATHS), np.repeat(first[:, None], PATHS, axis=1)
        horizon, pooled = self.horizon.of(np.repeat(origins, PATHS)), [first]
        future = horizon.grid(0, self.reach)
        for done in range(1, passes + 1):
            values = _sample(later, seed=done).reshape(len(ends), self.reach, -1)
            history = append_forecasts(windows_at(history, ends, self.window), self.schema, future, values)
            ends, future = np.flatnonzero(history.last), horizon.grid(done * self.reach, self.reach)
            with collect_notes():  # what is filled in these rows is not the user's
                later = self.model(self.windows(history, ends, future)).reshape(later.shape)
            pooled.append(_pool(later))
        return np.concatenate(pooled, axis=1)


def _sample(outputs: Array, seed: int) -> Array:
    """Draws a path from each of the (origins, paths, steps, targets, outputs) forecasts.

    Errors persist as far as the interval widens: not at all for noise, and wholly for a random walk.
    """
    steps, targets = outputs.shape[2:4]
    variance = np.maximum.accumulate(
        (outputs[..., UPPER] - outputs[..., LOWER]).astype(np.float64) ** 2, axis=2
    )
    response = np.sqrt(np.diff(variance, axis=2, prepend=0))  # to a shock, in each later step
    shocks = _shocks(steps * targets, seed).reshape(1, PATHS, steps, targets)
    # By chance, so few shocks would undo or add to where the paths have drifted.
    drift = outputs[..., FORECAST].astype(np.float64).mean(axis=2, keepdims=True)
    drift -= drift.mean(axis=1, keepdims=True)
    size = (drift**2 + 1e-4 * variance[:, :, :1]).sum(axis=1, keepdims=True) + 1e-300
    shocks = shocks - drift * (drift * shocks).sum(axis=1, keepdims=True) / size
    shocks /= shocks.std(axis=1, keepdims=True)
    spectrum = np.fft.rfft(response, 2 * steps, axis=2) * np.fft.rfft(shocks, 2 * steps, axis=2)
    errors = np.fft.irfft(spectrum, axis=2)[:, :, :steps]
    scores = np.divide(errors, np.sqrt(variance), out=np.zeros_like(errors), where=variance > 0)
    below, share = locate(scores.clip(SCORES[0], SCORES[-1]))
    low, high = (np.take_along_axis(_grid(outputs), at[..., None], -1)[..., 0] for at in (below, below + 1))
    return np.asarray(low + share * (high - low))


def _shocks(count: int, seed: int) -> Array:
    """Returns (paths, count) normal scores, the same for every series, so that a forecast repeats.

    They come in opposite pairs and are orthogonal, so few paths give the right mean and variance.
    """
    half = PATHS // 2
    blocks = np.linalg.qr(np.random.default_rng(seed).normal(size=(-(-count // half), half, half)))[0]
    scores = np.hstack(list(blocks))[:, :count] * np.sqrt(half)
    return np.vstack([scores, -scores])


def _pool(outputs: Array) -> Array:
    """Returns the outputs of the mixture of the paths' distributions."""
    points = np.moveaxis(_grid(outputs), 1, -2)
    points = points.reshape(*points.shape[:-2], -1)
    order = np.argsort(points, axis=-1)
    below = np.cumsum(np.tile(SHARES / PATHS, PATHS)[order], axis=-1)
    places = np.stack([(below < level).sum(axis=-1) for level in LEVELS], axis=-1)
    grid = np.take_along_axis(points, np.take_along_axis(order, places, -1), -1)
    pooled = outputs.mean(axis=1)  # which is right for a mean
    is_median = (outputs[..., FORECAST] == _grid(outputs)[..., MEDIAN]).all(axis=(1, 2))[:, None]
    pooled[..., FORECAST] = np.where(is_median, grid[..., MEDIAN], pooled[..., FORECAST])
    pooled[..., [LOWER, UPPER]] = grid[..., [LOW, HIGH]]
    if has_grid(outputs):
        pooled[..., GRID] = grid
    return np.asarray(pooled)


def _grid(outputs: Array) -> Array:
    """Where there is only an interval, each side of it is taken as normal."""
    if has_grid(outputs):
        return outputs[..., GRID]
    forecast = outputs[..., [FORECAST]]
    sides = np.where(SCORES < 0, forecast - outputs[..., [LOWER]], outputs[..., [UPPER]] - forecast)
    return np.asarray(forecast + sides * SCORES / SCORES[HIGH])
