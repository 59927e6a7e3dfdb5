"""Calendar features: where a time falls in its day, week and year."""

from typing import cast

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.recipe.keys import Cycle

WIDTHS: dict[Cycle, int] = {"day": 4, "week": 7, "year": 4}
DAYS: dict[Cycle, int] = {"day": 1, "week": 7, "year": 365}
DAY = 86_400  # seconds
SAMPLE = 100_000  # times


def calendar_cycles(times: pl.Series, window: int = 1) -> list[Cycle]:
    """Return the cycles that the times span often enough to learn, unless a window holds them twice."""
    gaps = np.diff(times.head(SAMPLE).dt.epoch("s").to_numpy())
    if not (gaps > 0).any():
        return []
    first, last = times[[times.arg_min() or 0, times.arg_max() or 0]].dt.epoch("s")
    step, span = np.median(gaps[gaps > 0]) / DAY, (last - first) / DAY
    fits: dict[Cycle, bool] = {
        "day": step < 0.9 and span >= 7,
        "week": step < 3 and span >= 28,
        "year": step < 100 and span >= 2 * 365,
    }
    return [cycle for cycle, fit in fits.items() if fit and window * step < 1.9 * DAYS[cycle]]


def calendar_features(times: pl.Series, cycles: list[Cycle]) -> Array:
    """Return (times, features) in local time: a one-hot weekday, and two harmonics of the day or year."""
    if len(times) > SAMPLE and cast(int, times.approx_n_unique()) < len(times) / 2:  # series share times
        distinct = times.unique().sort()
        indices = np.searchsorted(distinct.to_physical().to_numpy(), times.to_physical().to_numpy())
        return calendar_features(distinct, cycles).take(indices, axis=0)
    features = [np.empty((len(times), 0), np.float32)]
    for cycle in cycles:
        if cycle == "week":
            features.append(np.eye(7, dtype=np.float32)[times.dt.weekday().to_numpy() - 1])
            continue
        if cycle == "year":
            phase = times.dt.ordinal_day().to_numpy() / 365.25
        else:
            phase = times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times
            phase = phase.dt.time().to_physical().to_numpy() / (DAY * 1e9)
        angles = (2 * np.pi * phase[:, None] * [1, 2]).astype(np.float32)
        features += [np.sin(angles), np.cos(angles)]
    return np.hstack(features)
