"""Seasonal profiles: what the same phase of earlier cycles says about a step to be forecast.

Tensors are (pairs, cycles or features, series), where a pair is an origin and a step after it.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from seqkit.network.forecaster.history import TINY, History, any_of, at, below, column
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.plan import Plan

LAST, FAST, SLOW, EVEN = 0.03, 0.55, 0.85, 1.0  # the weight of a cycle, relative to the next one


class Profiles(NamedTuple):
    """In the series' units, except `cycles`. The first of each kind is the one to trust by default."""

    short: Tensor  # a step's distance from its short cycle's mean
    shape: Tensor  # the same, in the short cycles at that phase of the long one: Sundays, say
    swing: Tensor  # the distance of that short cycle's mean from the long cycle's
    change: Tensor  # of the short cycle's mean, over the same stretch of earlier long cycles
    spike: Tensor  # the same date's distance from the same weekday before and after it
    spreads: Tensor  # how much the cycles disagree
    cycles: Tensor  # how many short and long ones were seen


def decayed_means(values: Tensor, weights: Tensor, *decays: float) -> Tensor:
    """Averages over axis 1, which runs from the newest to the oldest, once for each rate of decay."""
    powers = (np.array(decays)[:, None] ** np.arange(values.shape[1])).astype("float32")
    return ops.matmul(powers, values * weights) / (ops.matmul(powers, weights) + TINY)


def profiles_of(history: History, plan: Plan) -> Profiles:
    values, observed = history.values, history.observed
    starts = plan["moving_starts"]
    counts = column(history.counts) - at(history.counts, starts)
    moving = (column(history.sums) - at(history.sums, starts)) / ops.maximum(counts, 1.0)
    short_mean, short_passed = _cycle_means(history, moving[:, 0], plan["periods"][:, :1], plan)
    long_mean, long_passed = _cycle_means(history, moving[:, 1], plan["periods"][:, 1:], plan)

    steps, centred, smoothed = (plan["short"][:, index] for index in range(3))
    seen, level = at(observed, steps) * short_passed, at(short_mean, centred)
    short, short_spread = _profile(at(values, steps) - level, seen)
    smooth = decayed_means(at(moving[:, 2], smoothed) - level, seen, SLOW)
    # A season that is a percentage of the level has grown with it since those cycles.
    then = ops.abs(decayed_means(level, seen, SLOW) - history.zero) + 1e-3
    now = ops.abs(column(at(short_mean, plan["starts"])) - history.zero) + 1e-3
    grown = short[:, :1] * ops.clip(now / then, 0.3, 3.0)

    steps, centred, long_centred, broad, origin, *dates = (plan["long"][:, index] for index in range(8))
    long_seen, level = at(observed, steps) * long_passed, at(short_mean, centred)
    long_level, broad_level = at(long_mean, long_centred), at(moving[:, 3], broad)
    shape, shape_spread = _profile(at(values, steps) - level, long_seen)
    swing = decayed_means(level - long_level, long_seen, SLOW, LAST)
    broad_swing = decayed_means(broad_level - long_level, long_seen, EVEN, FAST)
    both_seen, origin_level = long_seen * any_of(at(counts[:, 0], origin)), at(short_mean, origin)
    change, change_spread = _profile(level - origin_level, both_seen)
    broad_change = decayed_means(broad_level - origin_level, both_seen, SLOW)
    on_date, before, after = (at(values, steps) for steps in dates)
    all_seen = at(observed, dates[0]) * at(observed, dates[1]) * at(observed, dates[2])
    return Profiles(
        ops.concatenate([short, smooth, grown], axis=1),
        shape,
        ops.concatenate([swing, broad_swing], axis=1),
        ops.concatenate([change, broad_change], axis=1),
        decayed_means(on_date - (before + after) / 2, all_seen, SLOW),
        ops.concatenate([short_spread, shape_spread, change_spread], axis=1),
        ops.concatenate([ops.sum(flags, axis=1, keepdims=True) for flags in (seen, long_seen)], axis=1),
    )


def _cycle_means(history: History, moving: Tensor, period: Tensor, plan: Plan) -> tuple[Tensor, Tensor]:
    """Returns the mean of the cycle that ends at each step, and whether a pair's origin has a whole cycle.

    A part of a cycle would leave the season in its mean, so the first cycle's steps all take that cycle's.
    """
    in_first = below(history.age, period + 0.5)
    count = ops.maximum(ops.sum(history.observed * in_first, axis=0, keepdims=True), 1.0)
    first = ops.sum(history.values * in_first, axis=0, keepdims=True) / count
    passed = below(period - 0.5, at(history.age, plan["starts"]))
    return moving + in_first * (first - moving), column(passed)


def _profile(deviations: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """Returns means over the cycles, the last of them robust to an odd cycle, and the cycles' spread."""
    means = decayed_means(deviations, seen, SLOW, LAST, FAST, EVEN)
    distances = ops.abs(deviations - means[:, :1])
    spread = decayed_means(distances, seen, SLOW)
    oddness = distances / (spread + 1e-6)
    robust = decayed_means(deviations, seen / (0.5 + oddness * oddness), SLOW)
    return ops.concatenate([means, robust], axis=1), spread
