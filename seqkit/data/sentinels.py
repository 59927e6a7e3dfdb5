"""Sentinel values: numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from seqkit.data.spans import Array
from seqkit.errors import counted, quoted
from seqkit.notes import note

_BOTH_SIGNS = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999, 32767)
_NEGATIVE = (99, 99.9, 99.99, 99.999, 999.25, 999.999, 9999.999, 32768)  # 99.9 itself is often a percentage
CONVENTIONAL = [*_BOTH_SIGNS, 65535, *(-value for value in (*_BOTH_SIGNS, *_NEGATIVE))]

NO_LIMIT = 1e31  # beyond any value that is read
NO_LIMITS = (-NO_LIMIT, NO_LIMIT)
MIN_WIDTHS_AWAY = 5  # of the range of the other values, for a positive sentinel
MIN_DISTINCT = 5  # fewer values are levels or tiers, which have no range to be far from
SAMPLE = 1000
MIN_SHARE_OF_NINES = 0.4
_MONEY = re.compile(r"price|cost|amount|fee|salary|revenue|spen[dt]|preis|prix|precio", re.IGNORECASE)


def matches_any(values: Array, numbers: list[float]) -> Array:
    """Like `np.isin`, but also matches a number, such as -999.9, that a file has rounded to float32."""
    rounded = [float(np.float32(number)) for number in numbers if number % 1]
    return np.isin(values, numbers + rounded)


def valid_range(name: str, values: Array, spikes_are_real: bool) -> tuple[float, float]:
    """Returns the limits beyond which a conventional sentinel cannot be one of these values."""
    extremes = np.array([np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)])
    if matches_any(extremes, CONVENTIONAL).any():
        values = values[~matches_any(values, CONVENTIONAL)]
        extremes = np.array([np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)])
    low, high = extremes.tolist()
    if np.isnan(low):
        return NO_LIMITS
    width, sample = high - low, values[:: len(values) // SAMPLE + 1]
    below = 0.0 if low >= 0 else min(low - width, 2 * low)
    if spikes_are_real or _are_prices(name, sample) or len(np.unique(sample)) < MIN_DISTINCT:
        return below, NO_LIMIT
    margin = MIN_WIDTHS_AWAY * width
    return max(below, min(low - margin, low / 2)), max(high + margin, 2 * high, 0)


def find(values: Array, declared: list[float], limits: tuple[float, float] | Array) -> Array:
    """Returns a mask of the sentinels. `limits` is (2,), or (2, features) for values of (steps, features)."""
    found = (values < limits[0]) | (values > limits[1])
    if found.any():
        found[found] = matches_any(values[found], CONVENTIONAL)
    return np.asarray(found | matches_any(values, declared) if declared else found)


def note_found(found: Array, declared: list[float], name: str, source: str) -> None:
    """Notes the sentinels that the recipe did not declare."""
    if len(guessed := found[~matches_any(found, declared)]):
        note(
            f"read {guessed[0]:.7g} as missing in {counted(len(guessed), 'cell')} of "
            f"{quoted(name)}, far outside its other values. If it is real, set `data.exact_numbers: true`.",
            source,
            "sentinel",
            column=name,
        )


def _are_prices(name: str, values: Array) -> bool:
    """Beside 49 and 19.99, a value of 999 is one more price."""
    cents = np.round(values * 100)
    nines = (cents % 100 == 99) | (cents % 1000 == 900)
    return bool(_MONEY.search(name) or nines.sum() > MIN_SHARE_OF_NINES * len(values))
