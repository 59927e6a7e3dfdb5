"""From forecasts to how unusual each step is. The network and its baseline both go this way.

A step shows several signs on each channel, and each sign has a limit. The worst one makes the score.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import FUTURE, Array, Examples, Spans
from seqkit.tasks.anomalies.normal_behaviour import earlier, level, since, staleness, stillness, trailing
from seqkit.tasks.predictors import Predictor

THRESHOLD = 0.5  # the score of a sign at its limit
FALSE_ALARMS = 1e-3  # the share of normal steps that a limit is set to let past
BRIEF = 5  # steps: the shortest stretch whose median ignores a spike and its echo
CYCLES = 5  # whose median is what a step is like when nothing is wrong
VALUES_CHUNK = 2_000_000  # of forecasts
VALUES_IN_A_PIECE = 300_000
# The signs in order: four of forecast errors, in units of noise, then the value, its level and stillness.
ERROR_SIGNS = 4
MIN_LIMITS = (1.0, 1.0, 1.0, 1.0, 2.0, 1.5, 1.0)


@dataclass(frozen=True, kw_only=True)
class Readings:
    """All the rows of a file, or a piece of them."""

    forecasts: Examples  # for each row, from the rows before it
    values: Array  # (rows, channels), NaN where missing
    start: Array  # for each row, where its unbroken stretch of time begins
    usual_at: Callable[[Array], dict[str, Array]]  # for some of the rows
    window: int
    horizon: int
    lag: int  # the season, or 1
    streamed: Rows | None  # whose state is the last forecasts of each series

    @cached_property
    def usual(self) -> dict[str, Array]:
        return self.usual_at(np.arange(len(self.values)))

    def behind(self, rows: Array, reach: int) -> Array:
        """In order: these rows, and up to `reach` before each in its stretch."""
        rows = np.unique(rows)
        begins = np.maximum(np.maximum(rows - reach, self.start[rows]), np.append(0, rows[:-1] + 1))
        return Spans(self.values, begins, rows + 1 - begins).steps()

    def only(self, rows: Array) -> Self:
        """Rows in order. Where some are left out, a new stretch begins."""
        first = (self.start[rows] == rows) | np.append(True, np.diff(rows) > 1)
        return replace(
            self,
            forecasts=self.forecasts[rows],
            values=self.values[rows],
            start=np.arange(len(rows)) - since(first[:, None])[:, 0],
            usual_at=lambda some: self.usual_at(rows[some]),
        )


@dataclass(frozen=True, kw_only=True)
class Steps(Examples):
    """Some rows' forecasts, with a way back to the earlier rows that their scores depend on."""

    readings: Readings
    rows: Array

    def sharing(self, other: Self) -> Self:
        """The parts of a split change where targets end, which no reading depends on."""
        return replace(super().sharing(other), readings=other.readings)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(super().__getitem__(rows), rows=self.rows[rows])


def rows_read(window: int, horizon: int, lag: int) -> int:
    """Before a step: earlier alarms, the lead, the window, and what fills the window's missing values."""
    return max(forecasts_read(window, horizon) + 2 * window, CYCLES * max(lag, horizon) + max(horizon, BRIEF))


def forecasts_read(window: int, horizon: int) -> int:
    """How far back the forecasts that a score depends on were made."""
    return window + 2 * horizon + max(horizon, BRIEF)


def _pieces(steps: Steps) -> Iterator[tuple[Array, Readings, Array]]:
    """Some steps' places among all, just the readings that they depend on, and their rows in those."""
    readings = steps.readings
    if readings.streamed:
        yield np.arange(len(steps)), readings, steps.rows
        return
    reach = rows_read(readings.window, readings.horizon, readings.lag)
    size, order = max(VALUES_IN_A_PIECE // readings.values.shape[1], 10 * reach), np.argsort(steps.rows)
    for places in np.split(order, np.flatnonzero(np.diff(steps.rows[order] // size)) + 1):
        read = readings.behind(steps.rows[places], reach)
        yield places, readings.only(read), np.searchsorted(read, steps.rows[places])


def limits_of(model: Predictor, validation: Examples) -> Array:
    """(signs, channels). Validation rows are too few to hold a rare error, so their tail is extended."""
    assert isinstance(validation, Steps)
    readings = validation.readings
    signs = np.empty((len(MIN_LIMITS), len(validation), readings.values.shape[1]))
    for places, piece, rows in _pieces(validation):
        for at, sign in enumerate(_error_signs(piece, *_errors(model, piece, rows)) + _value_signs(piece)):
            signs[at, places] = sign[rows]
    spans = (1, BRIEF + readings.horizon, 2 * readings.horizon, readings.horizon)  # steps that err together
    limits = np.zeros((len(signs), readings.values.shape[1]))
    for at, channel in np.ndindex(limits.shape):
        seen = signs[at, :, channel]
        seen = seen[~np.isnan(seen)]
        if at < ERROR_SIGNS:
            limits[at, channel] = tail_limit(seen, spans[at]) if len(seen) else np.finfo(np.float32).max
        elif len(seen):
            limits[at, channel] = 1.25 * np.quantile(seen, 0.9)
    return np.asarray(np.maximum(limits, np.array(MIN_LIMITS)[:, None]))


def tail_limit(seen: Array, span: int) -> float:
    """Where an exponential tail through the median and the ninth decile falls to FALSE_ALARMS.

    A few anomalies move neither. The fewer separate stretches were seen, the further out it goes.
    """
    middle, high = np.quantile(seen, [0.5, 0.9])
    doubt = 1 + 2 * np.sqrt(span / len(seen))
    limit = high + doubt * (high - middle) * np.log(0.1 / FALSE_ALARMS) / np.log(0.5 / 0.1)
    # Single steps are many enough to show a heavier tail, such as that of a switch or of rain.
    return float(max(limit, 1.5 * np.quantile(seen, 0.99, method="lower")) if span == 1 else limit)


def scores_of(model: Predictor, steps: Examples, limits: Array) -> tuple[Array, Array]:
    """Each step's score from 0 to 1, and the (steps, channels) errors of its expected values."""
    assert isinstance(steps, Steps)
    scores, errors = np.empty(len(steps), np.float32), np.empty((len(steps), steps.readings.values.shape[1]))
    for places, piece, rows in _pieces(steps):
        scores[places], errors[places] = _scores(model, piece, rows, limits)
    return scores, errors


def _scores(model: Predictor, readings: Readings, rows: Array, limits: Array) -> tuple[Array, Array]:
    near, far = _errors(model, readings, rows)
    plain = _error_signs(readings, near, far)
    alarmed = _worst(plain, limits[:ERROR_SIGNS]) > 1
    # Forecasts repeat an anomaly that they have read. After one, a step like earlier cycles is normal.
    row = np.arange(len(alarmed))[:, None]
    latest = earlier(np.maximum.accumulate(np.where(alarmed, row, -1)), readings.start, 1)
    misled = latest >= np.maximum(row - readings.window - readings.horizon, readings.start[:, None])
    unlike = np.abs(readings.values - _typical(readings))
    excused = (np.where(unlike < error, unlike, error) for error in (near, far))
    signs = zip(plain, _error_signs(readings, *excused), strict=True)
    worst = _worst([np.where(misled, mild, full) for full, mild in signs] + _value_signs(readings), limits)
    worst = np.where(np.isnan(readings.values), 0, worst)[rows].max(axis=1)
    return worst / (1 + worst), near[rows]


def _worst(signs: list[Array], limits: Array) -> Array:
    """(rows, channels), as a share of the sign's limit. A sign is NaN where there is too little to go by."""
    worst = np.zeros(signs[0].shape)
    for sign, limit in zip(signs, limits, strict=True):
        worst = np.fmax(worst, sign / limit)
    return worst


def _error_signs(readings: Readings, near: Array, far: Array) -> list[Array]:
    near, far, start = near / readings.usual["noise"], far / readings.usual["noise"], readings.start
    # A spike misleads the next forecast, but not one that was made before it.
    spike = np.where(np.isnan(near), np.nan, np.fmin(near, far))
    brief = trailing(far, start, BRIEF)
    # A long median would stay high well after the errors have ended.
    lasting = [np.minimum(trailing(one, start, readings.horizon), 1.5 * brief) for one in (far, near)]
    return [spike, brief, *lasting]


def _value_signs(readings: Readings) -> list[Array]:
    values, start, usual, window = readings.values, readings.start, readings.usual, readings.window
    levels = level(values, start, window, readings.lag)
    drift = _outside(levels, usual["low_level"], usual["high_level"], usual["noise"])
    return [
        _outside(values, usual["lowest"], usual["highest"], usual["noise"]),
        np.minimum(drift, earlier(drift, start, max(window // 2, readings.lag))),  # not a passing burst
        np.minimum(stillness(values, start), 2 * window) / (2 * usual["stillest"] + BRIEF),
    ]


def _typical(readings: Readings) -> Array:
    """The median of the values at the same point of the last few cycles, of those that there are."""
    cycle = readings.lag if readings.lag > 1 else readings.horizon
    past = np.sort(
        [earlier(readings.values, readings.start, cycle * (at + 1)) for at in range(CYCLES)], axis=0
    )
    middle = np.count_nonzero(~np.isnan(past), axis=0, keepdims=True) // 2  # NaN sorts last
    return np.asarray(np.take_along_axis(past, middle, axis=0)[0])


def _outside(values: Array, low: Array, high: Array, noise: Array) -> Array:
    """The distance from the middle of a range, where its ends are at about 1."""
    return np.asarray(np.abs(values - (low + high) / 2) / ((high - low + noise) / 2))


def _errors(model: Predictor, readings: Readings, rows: Array) -> tuple[Array, Array]:
    """How far off the forecasts from one step and from a horizon before were, wherever `rows` need it."""
    values, start, window, horizon = readings.values, readings.start, readings.window, readings.horizon
    expected = np.full((len(values), 2, values.shape[1]), np.nan)
    if readings.streamed:
        _go_on(model, readings, readings.streamed, expected)
    else:
        _forecast(model, readings, readings.behind(rows, forecasts_read(window, horizon) - 1), expected)
    expected = expected.swapaxes(0, 1)
    # A forecast from a window with a long gap, or with its newest value filled in, proves nothing.
    stale = np.minimum(staleness(values, start), window).astype(float)
    sound = earlier(trailing(stale, start, window, "mean") + 2 * stale, start, 1) <= 1
    expected[:, ~sound] = np.nan
    return np.abs(values - expected[0]), np.abs(values - earlier(expected[1], start, horizon - 1))


def _forecast(model: Predictor, readings: Readings, rows: Array, expected: Array) -> None:
    """Fills in the first and the last step of each row's forecast, where it has a whole window."""
    rows = rows[rows - readings.start[rows] >= readings.window]
    size = max(VALUES_CHUNK // (readings.horizon * readings.values.shape[1]), 1)
    for begin in range(0, len(rows), size):
        batch = rows[begin : begin + size]
        expected[batch] = model(readings.forecasts[batch])[:, [0, -1]]


def _go_on(model: Predictor, readings: Readings, rows: Rows, expected: Array) -> None:
    """A score reads hundreds of earlier forecasts, so a stream keeps them, and makes only the new ones."""
    assert rows.past and rows.past.state
    new = rows.past.asked
    kept = rows.past.state[0].view(np.float64)  # (series, forecasts, 2, channels), the newest last
    ends, starts = np.cumsum(rows.lengths), np.flatnonzero(rows.first)
    places = ends[:, None] + np.arange(-kept.shape[1], 0)
    before = places - np.bincount(rows.sequence[new], minlength=len(ends))[:, None]
    there = before >= starts[:, None]
    expected[before[there]] = kept[there]
    if FUTURE in readings.forecasts.inputs:  # a last step's calendar is known only once its row is here
        new = np.union1d(new, np.maximum(new - readings.horizon + 1, 0))
    _forecast(model, readings, new, expected)
    there = places >= starts[:, None]
    kept[there] = expected[places[there]]
