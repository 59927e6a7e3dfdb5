"""Turns forecasts into an anomaly score for each step, for the network and its baseline alike.

Each channel of a step has several signs, each with a limit. The highest ratio of the two sets the score.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import FUTURE, Array, Examples, Spans
from seqkit.tasks.anomalies.normal_behaviour import flat_run, lagged, level, missing_run, rolling, rows_since
from seqkit.tasks.predictors import Predictor

THRESHOLD = 0.5  # the score of a sign at its limit
FALSE_ALARM_RATE = 1e-3  # the share of normal steps that may exceed a limit
SHORT = 5  # steps: the shortest span whose median ignores a spike and its echo
CYCLES = 5  # past cycles whose median estimates a step's normal value
VALUES_CHUNK = 2_000_000  # of forecasts
READINGS_CHUNK = 300_000
# The signs in order: four of forecast errors, in units of noise, then the value, its level and flatness.
ERROR_SIGNS = 4
MIN_LIMITS = (1.0, 1.0, 1.0, 1.0, 2.0, 1.5, 1.0)


@dataclass(frozen=True, kw_only=True)
class Readings:
    """All the rows of a file, or a chunk of them."""

    forecasts: Examples  # for each row, from the rows before it
    values: Array  # (rows, channels), NaN where missing
    start: Array  # for each row, the first row of its segment, which has no break in time
    profile_at: Callable[[Array], dict[str, Array]]  # the normal profile's statistics for the given rows
    window: int
    horizon: int
    lag: int  # the season, or 1
    streamed: Rows | None  # in a stream; their state caches the last forecasts of each series

    @cached_property
    def profile(self) -> dict[str, Array]:
        return self.profile_at(np.arange(len(self.values)))

    def history(self, rows: Array, lookback: int) -> Array:
        """Returns these rows and up to `lookback` before each in its segment, sorted."""
        rows = np.unique(rows)
        begins = np.maximum(np.maximum(rows - lookback, self.start[rows]), np.append(0, rows[:-1] + 1))
        return Spans(self.values, begins, rows + 1 - begins).steps()

    def subset(self, rows: Array) -> Self:
        """Selects sorted rows. A new segment begins wherever rows are skipped."""
        first = (self.start[rows] == rows) | np.append(True, np.diff(rows) > 1)
        return replace(
            self,
            forecasts=self.forecasts[rows],
            values=self.values[rows],
            start=np.arange(len(rows)) - rows_since(first[:, None])[:, 0],
            profile_at=lambda selected: self.profile_at(rows[selected]),
        )


@dataclass(frozen=True, kw_only=True)
class Steps(Examples):
    """The forecast examples of some rows, with the readings of the earlier rows that their scores need."""

    readings: Readings
    rows: Array

    def sharing(self, other: Self) -> Self:
        """Shares the readings too: a split only changes where targets end, which they do not depend on."""
        return replace(super().sharing(other), readings=other.readings)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(super().__getitem__(rows), rows=self.rows[rows])


def lookback_rows(window: int, horizon: int, lag: int) -> int:
    """Counts the rows that a score needs: earlier alarms, the lead, the window, and what fills its gaps."""
    cycles = CYCLES * max(lag, horizon) + max(horizon, SHORT)
    return max(forecast_lookback(window, horizon) + 2 * window, cycles)


def forecast_lookback(window: int, horizon: int) -> int:
    """Returns how many steps back the forecasts that a score depends on were made."""
    return window + 2 * horizon + max(horizon, SHORT)


def _chunks(steps: Steps) -> Iterator[tuple[Array, Readings, Array]]:
    """Yields for each chunk its indices in `steps`, the readings that it needs, and its rows in those."""
    readings = steps.readings
    if readings.streamed:
        yield np.arange(len(steps)), readings, steps.rows
        return
    lookback = lookback_rows(readings.window, readings.horizon, readings.lag)
    size, order = max(READINGS_CHUNK // readings.values.shape[1], 10 * lookback), np.argsort(steps.rows)
    for indices in np.split(order, np.flatnonzero(np.diff(steps.rows[order] // size)) + 1):
        needed = readings.history(steps.rows[indices], lookback)
        yield indices, readings.subset(needed), np.searchsorted(needed, steps.rows[indices])


def fit_limits(model: Predictor, validation: Examples) -> Array:
    """Returns (signs, channels) limits. Validation rows miss rare errors, so the tail is extrapolated."""
    assert isinstance(validation, Steps)
    readings = validation.readings
    signs = np.empty((len(MIN_LIMITS), len(validation), readings.values.shape[1]))
    for indices, chunk, rows in _chunks(validation):
        for at, sign in enumerate(_error_signs(chunk, *_errors(model, chunk, rows)) + _value_signs(chunk)):
            signs[at, indices] = sign[rows]
    spans = (1, SHORT + readings.horizon, 2 * readings.horizon, readings.horizon)  # steps that err together
    limits = np.zeros((len(signs), readings.values.shape[1]))
    for at, channel in np.ndindex(limits.shape):
        samples = signs[at, :, channel]
        samples = samples[~np.isnan(samples)]
        if at < ERROR_SIGNS:
            limits[at, channel] = tail_limit(samples, spans[at]) if len(samples) else np.finfo(np.float32).max
        elif len(samples):
            limits[at, channel] = 1.25 * np.quantile(samples, 0.9)
    return np.asarray(np.maximum(limits, np.array(MIN_LIMITS)[:, None]))


def tail_limit(samples: Array, span: int) -> float:
    """Returns where an exponential tail through the median and 90th percentile falls to FALSE_ALARM_RATE.

    A few anomalies move neither quantile. The fewer independent spans there are, the higher the limit.
    """
    middle, high = np.quantile(samples, [0.5, 0.9])
    doubt = 1 + 2 * np.sqrt(span / len(samples))
    limit = high + doubt * (high - middle) * np.log(0.1 / FALSE_ALARM_RATE) / np.log(0.5 / 0.1)
    # Single steps are many enough to show a heavier tail, such as that of a switch or of rain.
    return float(max(limit, 1.5 * np.quantile(samples, 0.99, method="lower")) if span == 1 else limit)


def anomaly_scores(model: Predictor, steps: Steps, limits: Array) -> tuple[Array, Array]:
    """Returns each step's score from 0 to 1, and the (steps, channels) one-step forecast errors."""
    scores, errors = np.empty(len(steps), np.float32), np.empty((len(steps), steps.readings.values.shape[1]))
    for indices, chunk, rows in _chunks(steps):
        scores[indices], errors[indices] = _score_chunk(model, chunk, rows, limits)
    return scores, errors


def _score_chunk(model: Predictor, readings: Readings, rows: Array, limits: Array) -> tuple[Array, Array]:
    near, far = _errors(model, readings, rows)
    plain = _error_signs(readings, near, far)
    alarmed = _max_ratio(plain, limits[:ERROR_SIGNS]) > 1
    # Forecasts repeat an anomaly that they have read. After one, a step like earlier cycles is normal.
    row = np.arange(len(alarmed))[:, None]
    latest = lagged(np.maximum.accumulate(np.where(alarmed, row, -1)), readings.start, 1)
    misled = latest >= np.maximum(row - readings.window - readings.horizon, readings.start[:, None])
    deviation = np.abs(readings.values - _seasonal_median(readings))
    capped_errors = (np.where(deviation < error, deviation, error) for error in (near, far))
    pairs = zip(plain, _error_signs(readings, *capped_errors), strict=True)
    signs = [np.where(misled, capped, full) for full, capped in pairs] + _value_signs(readings)
    worst = np.where(np.isnan(readings.values), 0, _max_ratio(signs, limits))[rows].max(axis=1)
    return worst / (1 + worst), near[rows]


def _max_ratio(signs: list[Array], limits: Array) -> Array:
    """Returns (rows, channels) highest ratios of sign to limit. A sign with too little data is NaN."""
    worst = np.zeros(signs[0].shape)
    for sign, limit in zip(signs, limits, strict=True):
        worst = np.fmax(worst, sign / limit)
    return worst


def _error_signs(readings: Readings, near: Array, far: Array) -> list[Array]:
    near, far, start = near / readings.profile["noise"], far / readings.profile["noise"], readings.start
    # A spike misleads the next forecast, but not one that was made before it.
    spike = np.where(np.isnan(near), np.nan, np.fmin(near, far))
    short = rolling(far, start, SHORT)
    # A long median would stay high well after the errors have ended.
    lasting = [np.minimum(rolling(one, start, readings.horizon), 1.5 * short) for one in (far, near)]
    return [spike, short, *lasting]


def _value_signs(readings: Readings) -> list[Array]:
    values, start, profile, window = readings.values, readings.start, readings.profile, readings.window
    levels = level(values, start, window, readings.lag)
    drift = _range_distance(levels, profile["low_level"], profile["high_level"], profile["noise"])
    return [
        _range_distance(values, profile["lowest"], profile["highest"], profile["noise"]),
        np.minimum(drift, lagged(drift, start, max(window // 2, readings.lag))),  # not a passing burst
        np.minimum(flat_run(values, start), 2 * window) / (2 * profile["stillest"] + SHORT),
    ]


def _seasonal_median(readings: Readings) -> Array:
    """Returns the median of the values at the same phase of the last few cycles, ignoring missing ones."""
    cycle = readings.lag if readings.lag > 1 else readings.horizon
    past = np.sort([lagged(readings.values, readings.start, cycle * (n + 1)) for n in range(CYCLES)], axis=0)
    middle = np.count_nonzero(~np.isnan(past), axis=0, keepdims=True) // 2  # NaN sorts last
    return np.asarray(np.take_along_axis(past, middle, axis=0)[0])


def _range_distance(values: Array, low: Array, high: Array, noise: Array) -> Array:
    """Returns the distance from the middle of a range, scaled so that its ends are at about 1."""
    return np.asarray(np.abs(values - (low + high) / 2) / ((high - low + noise) / 2))


def _errors(model: Predictor, readings: Readings, rows: Array) -> tuple[Array, Array]:
    """Returns the errors of the forecasts from one step and one horizon back, where `rows` need them."""
    values, start, window, horizon = readings.values, readings.start, readings.window, readings.horizon
    expected = np.full((len(values), 2, values.shape[1]), np.nan)
    if readings.streamed:
        _forecast_streamed(model, readings, readings.streamed, expected)
    else:
        _forecast(model, readings, readings.history(rows, forecast_lookback(window, horizon) - 1), expected)
    # A forecast from a window with a long gap, or with its newest value filled in, proves nothing.
    stale = np.minimum(missing_run(values, start), window).astype(float)
    reliable = lagged(rolling(stale, start, window, "mean") + 2 * stale, start, 1) <= 1
    near, far = np.where(reliable, expected.swapaxes(0, 1), np.nan)
    return np.abs(values - near), np.abs(values - lagged(far, start, horizon - 1))


def _forecast(model: Predictor, readings: Readings, rows: Array, expected: Array) -> None:
    """Fills in the first and the last step of each row's forecast, where it has a whole window."""
    rows = rows[rows - readings.start[rows] >= readings.window]
    size = max(VALUES_CHUNK // (readings.horizon * readings.values.shape[1]), 1)
    for begin in range(0, len(rows), size):
        batch = rows[begin : begin + size]
        expected[batch] = model(readings.forecasts[batch])[:, [0, -1]]


def _forecast_streamed(model: Predictor, readings: Readings, rows: Rows, expected: Array) -> None:
    """Makes only a stream's new forecasts. It caches the hundreds of earlier ones that a score needs."""
    assert rows.past and rows.past.state
    new = rows.past.asked
    cached = rows.past.state[0].view(np.float64)  # (series, forecasts, 2, channels), the newest last
    ends, starts = np.cumsum(rows.lengths), np.flatnonzero(rows.first)
    indices = ends[:, None] + np.arange(-cached.shape[1], 0)
    before = indices - np.bincount(rows.sequence[new], minlength=len(ends))[:, None]
    present = before >= starts[:, None]
    expected[before[present]] = cached[present]
    if FUTURE in readings.forecasts.inputs:  # a last step's calendar is known only once its row is here
        new = np.union1d(new, np.maximum(new - readings.horizon + 1, 0))
    _forecast(model, readings, new, expected)
    present = indices >= starts[:, None]
    cached[present] = expected[indices[present]]
