"""The index tables that tell the forecaster which steps to read.

Seasons, window and horizon reach the network only through these, so one graph serves them all. Steps
count from 1, and 0 stands for any step that cannot be read: it is padding, and never observed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Steps = NDArray[np.int64]
Plan = dict[str, Any]  # arrays, or the tensors that stand for them

MIN_CONTEXT, MAX_CONTEXT = 256, 4096
SHORT_CYCLES, LONG_CYCLES = 16, 8  # that a seasonal profile averages
DENSE, SPARSE = 64, 32  # the LSTM reads each of the latest steps, and a sample of the older ones
RECENT = 28  # the steps behind the robust and the seasonally adjusted levels
PAST_LAGS = 8  # the steps by which a past input may lead the target
YEARS = {52: 365.25 / 7, 365: 365.25}  # a year is no whole number of weeks or days


def usable_seasons(seasons: list[int]) -> tuple[int, int]:
    """Returns the short season, or 1, and the long one, or 0. Two cycles must fit in the context."""
    usable = [season for season in seasons if 1 < season <= MAX_CONTEXT // 2]
    return usable[0] if usable else 1, usable[1] if usable[1:] else 0


def context_length(seasons: list[int]) -> int:
    """Returns the most history that the forecaster reads."""
    short, long = usable_seasons(seasons)
    return min(max(SHORT_CYCLES * short, (LONG_CYCLES + 1) * long, MIN_CONTEXT), MAX_CONTEXT)


def plan(seasons: list[int], window: int, horizon: int) -> Plan:
    """Plans a forecast of each step of the horizon, from the end of the window."""
    forecasts = plan_forecasts(seasons, window, np.full(horizon, window), np.arange(1, horizon + 1))
    return forecasts | _plan_regression(seasons, window, horizon)


def plan_forecasts(seasons: list[int], window: int, origins: Steps, ahead: Steps, dense: int = DENSE) -> Plan:
    """Plans one forecast for each pair of an origin, among the last `dense` steps, and a step ahead."""
    short, long = usable_seasons(seasons)
    read = _steps_read(window, context_length(seasons), dense)
    slow = long or 48 * short
    # Each step that the LSTM reads is forecast from the one before it, so it sees how each profile fares.
    starts, targets = np.concatenate([read - 1, origins]), np.concatenate([read, origins + ahead])
    smooth, broad = short // 16 * 2 + 3, max(slow // 12, short)
    widths = np.array([short, slow, 2 * short, 4 * short, 12 * short, window, 1, max(short // 4, 2), 8])
    every_step = np.arange(window + 1)[:, None]
    indices = {
        "lags": every_step - [1, short, long // short * short or short],
        "moving_starts": every_step - [short, slow, smooth, broad],
        "read": read,
        "level_starts": read[:, None] - widths,
        "scale_starts": read[:, None] - [max(short, 8), max(4 * short, 32, long), window],
        "recent": np.arange(1, len(read) + 1)[:, None] - np.arange(RECENT),
        "short": _short_cycles(starts[:, None], targets[:, None], short, smooth),
        "long": _long_cycles(starts[:, None], targets[:, None], short, slow, broad) * bool(long),
        "starts": starts,
        "read_pairs": np.arange(len(read)),
        "forecast_pairs": np.arange(len(read), len(starts)),
        "origins": np.searchsorted(read, origins),
    }
    kind = [np.log(short) / 2, np.log(long / short) / 2 if long else 0, short == 1, short == 7, short == 12]
    strides = np.diff(read, append=window + 1)
    phase = 2 * np.pi * ahead / short
    timing = [np.log(ahead) / 2, 1 / ahead, np.log(np.ceil(ahead / short)) / 2, np.sin(phase), np.cos(phase)]
    numbers = {
        "time": every_step,
        "periods": np.array([[short, slow]]),
        "read_features": np.column_stack([np.log(strides) / 2, np.tile(kind, (len(read), 1))])[:, :, None],
        "forecast_features": np.column_stack([*timing, np.tile(kind, (len(ahead), 1))])[:, :, None],
        "ahead": (targets - starts)[:, None],
        "targets": (origins + ahead)[:, None, None],
        "growth": np.sqrt(1 + (ahead[:, None, None] - 1) / (short + 3)),
    }
    return _as_indices(indices) | {name: table.astype(np.float32) for name, table in numbers.items()}


def _plan_regression(seasons: list[int], window: int, horizon: int) -> Plan:
    short, long = usable_seasons(seasons)
    history, future = np.arange(window + 1)[:, None], window + np.arange(1, horizon + 1)[:, None]
    lags, reach = np.arange(1, PAST_LAGS + 1), max(short, 12)
    tables = {
        "history": history[:, 0],
        "future": future[:, 0],
        "history_lags": history - lags,
        "future_lags": np.where(future - lags <= window, future - lags, 0),
        "filter_lags": history - [short, long // short * short or window, 1],
        "local": np.minimum(history + np.array([-reach, reach]), window),
    }
    return _as_indices(tables)


def _as_indices(tables: dict[str, Any]) -> Plan:
    return {name: np.maximum(table, 0).astype(np.int32) for name, table in tables.items()}


def _steps_read(window: int, context: int, dense: int) -> Steps:
    """Returns the steps that the LSTM reads. They count back from the end, so padding changes none."""
    older = np.arange(1, SPARSE + 1)
    spread = np.round((context - DENSE - SPARSE) * (older / SPARSE) ** 2).astype(np.int64)
    back = np.concatenate([np.arange(dense), dense - 1 + older + spread])
    return window - back[back < window][::-1]


def _lags(ahead: Steps, period: int, cycles: int, multiple_of: int = 1) -> Steps:
    """Returns (pairs, cycles): how far back from the target the latest cycles of the history lie."""
    length = YEARS.get(period, period)
    count = np.floor(ahead / length) + np.arange(cycles + 2)
    lags = np.round(count * length / multiple_of).astype(np.int64) * multiple_of
    first = np.argmax(lags >= ahead, axis=1)[:, None]
    return np.take_along_axis(lags, first + np.arange(cycles), axis=1)


def _centred(steps: Steps, width: int, origins: Steps) -> Steps:
    """Returns the end of the moving average that is centred on each step, as nearly as the origin allows."""
    return np.minimum(steps + width // 2, origins)


def _short_cycles(origins: Steps, targets: Steps, short: int, smooth: int) -> Steps:
    steps = targets - _lags(targets - origins, short, SHORT_CYCLES)
    return np.stack([steps, _centred(steps, short, origins), _centred(steps, smooth, origins)], axis=1)


def _long_cycles(origins: Steps, targets: Steps, short: int, long: int, broad: int) -> Steps:
    lags = _lags(targets - origins, long, LONG_CYCLES, multiple_of=short)  # the same weekday
    steps, same_date = targets - lags, targets - _lags(targets - origins, long, LONG_CYCLES)
    centred = [_centred(steps, width, origins) for width in (short, long, broad)]
    neighbours = [same_date - short, np.where(same_date + short <= origins, same_date + short, 0)]
    cycle_before = steps - _lags(targets - origins, short, 1)
    return np.stack([steps, *centred, origins - lags, cycle_before, same_date, *neighbours], axis=1)
