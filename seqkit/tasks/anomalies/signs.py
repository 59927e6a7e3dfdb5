"""The signs of an anomaly. Each measures every channel of every step, or is NaN with too little data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from seqkit.data.spans import Array
from seqkit.tasks.anomalies.normal_behaviour import flat_run, lagged, level, level_kind, level_span, rolling
from seqkit.tasks.anomalies.readings import Readings

SHORT = 5  # steps: the shortest span whose median ignores a spike and its echo
LEVEL_NOISE = 0.3  # of a step's noise widens the range of a level, which averages the rest away
SPIKE, SHIFT, OUT_OF_RANGE, STUCK, OUT_OF_STEP = "spike", "shift", "out of range", "stuck", "out of step"


@dataclass(frozen=True)
class Sign:
    reason: str
    measure: Callable[[Readings, Array, Array], Array]  # given the errors of the near and the far forecast
    expected: Callable[[Readings, Array, Array], Array]  # given those forecasts
    span: Callable[[Readings], Array | int]  # how many of the latest steps it measures
    min_limit: float = 1.0
    # Only for a sign of forecast errors: how many neighbouring steps err together, given the horizon.
    correlated: Callable[[int], int] | None = None


def _spike(readings: Readings, near: Array, far: Array) -> Array:
    """A spike misleads the next forecast, but not one that was made before it."""
    return np.asarray(np.where(np.isnan(near), np.nan, np.fmin(near, far)) / readings.profile["noise"])


def _misses(readings: Readings, near: Array, far: Array) -> Array:
    return rolling(far / readings.profile["noise"], readings.start, SHORT)


def _value(readings: Readings, *_: Array) -> Array:
    profile = readings.profile
    return _range_distance(readings.values, profile["lowest"], profile["highest"], profile["noise"])


def _level(readings: Readings, *_: Array) -> Array:
    """The level must be off in two spans that no short burst can both reach."""
    profile, start, window, lag = readings.profile, readings.start, readings.window, readings.lag
    values = np.clip(readings.values, profile["lowest"], profile["highest"])
    # Scaled first, since a running sum would carry one channel's rounding into the next.
    scaled = _scaled(values, profile["low_level"], profile["high_level"], LEVEL_NOISE * profile["noise"])
    distance = np.abs(level(scaled, start, window, lag, level_kind(lag)))
    return np.asarray(np.minimum(distance, lagged(distance, start, level_span(window, lag) + SHORT)))


def _stillness(readings: Readings, *_: Array) -> Array:
    return np.asarray(_still_steps(readings) / (2 * readings.profile["stillest"] + SHORT))


def _still_steps(readings: Readings) -> Array:
    return np.asarray(np.minimum(flat_run(readings.values, readings.start), 2 * readings.window))


def _residual(readings: Readings, *_: Array) -> Array:
    estimate, tolerance = readings.related
    if np.isnan(tolerance).all():
        return tolerance
    residual = np.abs(readings.values - estimate) / tolerance
    return np.where(np.isnan(residual), np.nan, rolling(residual, readings.start, SHORT))


def _scaled(values: Array, low: Array, high: Array, noise: Array) -> Array:
    """Scales values so that the ends of a range are at about -1 and 1."""
    return np.asarray((values - (low + high) / 2) / ((high - low + noise) / 2))


def _range_distance(values: Array, low: Array, high: Array, noise: Array) -> Array:
    return np.abs(_scaled(values, low, high, noise))


def _usual(readings: Readings, near: Array, far: Array) -> Array:
    """Returns the normal level, with any season on it. Forecasts have followed a lasting fault."""
    profile, earlier = readings.profile, readings.seasonal_median
    middle = (profile["low_level"] + profile["high_level"]) / 2
    if readings.lag > 1:
        season = earlier - level(earlier, readings.start, readings.window, readings.lag, "median")
        middle = middle + np.nan_to_num(season)
    return np.where(readings.trending, earlier, middle)


def _level_steps(readings: Readings) -> int:
    return 2 * level_span(readings.window, readings.lag) + SHORT


def _lasting(readings: Readings, errors: Array, short: Array) -> Array:
    long = rolling(errors / readings.profile["noise"], readings.start, readings.horizon)
    return np.asarray(np.minimum(long, 1.5 * short))


def _median_level(readings: Readings, *_: Array) -> Array:
    profile, start, window, lag = readings.profile, readings.start, readings.window, readings.lag
    levels = level(readings.values, start, window, lag, "median")
    distance = _range_distance(levels, profile["low_level"], profile["high_level"], profile["noise"])
    return np.asarray(np.minimum(distance, lagged(distance, start, level_span(window, lag))))


# Of the signs that are over their limits, the first gives the reason. Runs store these names.
SIGNS = {
    "stillness": Sign(STUCK, _stillness, _usual, lambda one: _still_steps(one) + 1),
    "misses": Sign(SHIFT, _misses, lambda _, near, far: far, lambda _: SHORT, 1, lambda lead: SHORT + lead),
    "spike": Sign(SPIKE, _spike, lambda _, near, far: near, lambda _: 1, 1, lambda lead: 1),
    "value": Sign(OUT_OF_RANGE, _value, _usual, lambda _: 1, min_limit=2),
    "level": Sign(SHIFT, _level, _usual, _level_steps, min_limit=1.5),
    "relation": Sign(OUT_OF_STEP, _residual, lambda one, *_: one.related[0], lambda _: SHORT),
}
# Training no longer fits these, but a stored run may name them.
RETIRED = {
    "lasting far misses": replace(
        SIGNS["misses"], measure=lambda one, near, far: _lasting(one, far, _misses(one, near, far))
    ),
    "lasting near misses": replace(
        SIGNS["misses"], measure=lambda one, near, far: _lasting(one, near, _misses(one, near, far))
    ),
    "median level": replace(SIGNS["level"], measure=_median_level),
}
