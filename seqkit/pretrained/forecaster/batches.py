"""The batches of pretraining. Each depends only on the seed and its number, so a run can resume."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqkit.pretrained.forecaster.plan import DENSE, Plan, context_length, plan_forecasts, usable_seasons
from seqkit.pretrained.forecaster.synthetic import synthetic_series

SERIES, ORIGINS, STEPS_AHEAD = 48, 12, 8  # in a batch; of each series; from each origin
MAX_HORIZON = 720
ORIGIN_SPAN = 48


class Calendar(NamedTuple):
    seasons: list[int]
    share: float  # of the batches
    min_window: int  # of those that are usual. Any may be shorter.
    horizon: int


CALENDARS = [
    Calendar([], 0.12, 16, 10),
    Calendar([4], 0.11, 20, 10),
    Calendar([12], 0.24, 36, 20),
    Calendar([52], 0.08, 70, 26),
    Calendar([7, 365], 0.15, 100, 56),
    Calendar([5, 260], 0.01, 100, 30),
    Calendar([7], 0.01, 60, 28),
    Calendar([24, 168], 0.15, 350, 60),
    Calendar([48, 336], 0.05, 600, 96),
    Calendar([96, 672], 0.015, 900, 192),
    Calendar([288, 2016], 0.005, 1500, 288),
]  # the other batches have a season of any length


class Batch(NamedTuple):
    values: NDArray[np.float32]  # (series, window)
    observed: NDArray[np.float32]
    targets: NDArray[np.float32]  # (series, forecasts)
    scored: NDArray[np.float32]
    plan: Plan


def pretraining_batch(seed: int, number: int) -> Batch:
    rng = np.random.default_rng([seed, number])
    calendar = _calendar(rng)
    context = context_length(calendar.seasons)
    shortest = calendar.min_window if rng.random() < 0.9 else 6
    window = min(round(_log_uniform(rng, shortest, 1.2 * context)), context)
    horizon = calendar.horizon
    if rng.random() < 0.15:
        horizon = round(_log_uniform(rng, horizon, min(40 * horizon, MAX_HORIZON)))
    series = synthetic_series(rng, SERIES, window + horizon, *usable_seasons(calendar.seasons))
    series /= np.nanmax(np.abs(series), axis=1, keepdims=True, initial=1e-9)
    starts = rng.integers(0, window // 4 + 1, (SERIES, 1))
    series[np.arange(window + horizon) < starts] = np.nan

    span = window if window < 12 else min(window // 2, ORIGIN_SPAN)
    origins = np.repeat(window - rng.integers(0, span, ORIGINS), STEPS_AHEAD)
    ahead = np.ceil(horizon * (1 - rng.random(len(origins))) ** 1.5).astype(np.int64)
    history, targets = series[:, :window], series[:, origins + ahead - 1]
    # Zeros alone give no unit to measure a forecast in.
    has_unit = np.cumsum(np.abs(history) > 1e-6, axis=1)[:, origins - 1] > 0
    scored = ~np.isnan(targets) & has_unit
    arrays = np.nan_to_num(history), ~np.isnan(history), np.nan_to_num(targets), scored
    plan = plan_forecasts(calendar.seasons, window, origins, ahead, DENSE + ORIGIN_SPAN // 3)
    return Batch._make([*(array.astype(np.float32) for array in arrays), plan])


def _calendar(rng: np.random.Generator) -> Calendar:
    index = np.searchsorted(np.cumsum([calendar.share for calendar in CALENDARS]), rng.random())
    if index < len(CALENDARS):
        return CALENDARS[index]
    short = round(_log_uniform(rng, 2, 400))
    long = [short * int(rng.integers(2, 13))] if rng.random() < 0.3 else []
    return Calendar([short, *long], 0, 3 * short + 10, min(2 * short + 8, 300))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
