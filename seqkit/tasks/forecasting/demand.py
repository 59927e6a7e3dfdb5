"""Which series are demand, whose forecast must be the mean: medians of them do not add up to their total."""

import numpy as np

from seqkit.data.spans import Array
from seqkit.errors import listed
from seqkit.notes import note

SMALL_COUNT = 3  # counts that stay above it have a median within a few percent of their mean
LOW_SHARE = 0.1  # of a series' values, which are 0 or a small count
MIN_SERIES_SHARE = 0.1  # of a run's series, so that a few slow movers in a catalogue are enough


def is_demand(history: Array) -> Array:
    """Tests (series, steps, targets) for values that vary, are never negative and often come near 0."""
    lowest, highest = np.fmin.reduce(history, axis=1), np.fmax.reduce(history, axis=1)
    counts = ~(history % 1 > 0).any(axis=1, keepdims=True)
    low = np.count_nonzero(history <= counts * SMALL_COUNT, axis=1)
    often = low >= LOW_SHARE * np.count_nonzero(~np.isnan(history), axis=1)
    return np.asarray((lowest >= 0) & (highest > lowest) & often)


def holds_demand(series: list[Array]) -> bool:
    """Given the (steps, targets) values of each series."""
    return bool(np.concatenate([is_demand(one[None]) for one in series]).mean() >= MIN_SERIES_SHARE)


def note_mean(series: list[Array], targets: list[str], log: list[str], source: str) -> None:
    where = "" if all(is_demand(one[None]).all() for one in series) else " in some series"
    note(describe_mean(f"values of {listed(targets)}{where} are"), source)
    if logged := [name for name in targets if name in log]:
        note(f"a chain forecasts less than the mean of {listed(logged)}, unless adapter.log leaves it out.")


def describe_mean(subject: str) -> str:
    return (
        f"{subject} small counts or often 0, so the forecast is the mean, which adds up over days and items. "
        "For the median, give --quantiles 0.5."
    )
