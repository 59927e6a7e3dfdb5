"""Seasonal profiles: what the same phase of earlier cycles says about a step to be forecast.

Tensors are (pairs, cycles or features, series), where a pair is an origin and a step after it.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from seqkit.network.forecaster.history import TINY, History, any_of, at, below, column, join
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.plan import Plan

LAST, FAST, SLOW, STEADY, EVEN = (
    0.03,
    0.55,
    0.85,
    0.97,
    1.0,
)  # the weight of a cycle, relative to the next one
# Among the candidates: the level plus the short season; plus the long one's change; the long level and season
USUAL, BY_LONG_CHANGE, BY_LONG_LEVEL = slice(2, 3), slice(5, 6), slice(9, 10)


class Profiles(NamedTuple):
    """In the series' units, except `cycles`."""

    candidates: Tensor  # whole forecasts, each the best for some kind of series
    corrections: Tensor  # how other ways of averaging the cycles differ from those
    short: Tensor  # a step's usual distance from its short cycle's mean
    long: Tensor  # and from its long cycle's
    spreads: Tensor  # how much the cycles disagree
    cycles: Tensor  # how many short and long ones were seen


def decayed_means(values: Tensor, weights: Tensor, *decays: float) -> Tensor:
    """Averages over axis 1, which runs from the newest to the oldest, once for each rate of decay."""
    powers = (np.array(decays)[:, None] ** np.arange(values.shape[1])).astype("float32")
    return ops.matmul(powers, values * weights) / (ops.matmul(powers, weights) + TINY)


def profiles_of(history: History, plan: Plan) -> Profiles:
    values, observed, starts = history.values, history.observed, plan["moving_starts"]
    counts = column(history.counts) - at(history.counts, starts)
    in_gaps = column(history.sums / ops.maximum(history.counts, 1.0)) * (1 - any_of(counts))
    moving = (column(history.sums) - at(history.sums, starts) + in_gaps) / ops.maximum(counts, 1.0)
    level, short_mean, short_passed, drift, compound = _cycles(
        history, moving[:, 0], plan["periods"][:, :1], plan
    )
    long_level, long_mean, long_passed, long_drift, _ = _cycles(
        history, moving[:, 1], plan["periods"][:, 1:], plan
    )
    last = level + column(at(observed, plan["starts"])) * (column(at(values, plan["starts"])) - level)

    def growth(levels: Tensor, weights: Tensor) -> Tensor:
        """A season that is a percentage of the level has grown with it since those cycles."""
        then = ops.abs(level - history.zero + decayed_means(levels - level, weights, SLOW)) + 1e-3
        return ops.clip((ops.abs(level - history.zero) + 1e-3) / then, 0.2, 4.0)

    steps, centred, smoothed = (plan["short"][:, index] for index in range(3))
    seen, then = at(observed, steps) * short_passed, at(short_mean, centred)
    short, short_spread = _profile(at(values, steps) - then, seen)
    smooth = decayed_means(at(moving[:, 2], smoothed) - then, seen, SLOW)
    usual, grown = level + short[:, :1], level + short[:, :1] * growth(then, seen)
    candidates = [level, last, level + short[:, :2], grown]
    trending = usual + drift, history.zero + (grown - history.zero) * compound

    # In the long cycles, `shape` is a step's distance from its short cycle's mean: a Sunday's hours, say.
    # `swing` is that mean's distance from the long cycle's, and `change` its move since the origin's phase.
    latest, latest_seen = then[:, :1] + short[:, 1:2], seen[:, :1]
    steps, centred, long_centred, broad, origin, earlier, *dates = (plan["long"][:, row] for row in range(9))
    long_seen, then = at(observed, steps) * long_passed, at(short_mean, centred)
    long_then, broad_then = at(long_mean, long_centred), at(moving[:, 3], broad)
    shape, shape_spread = _profile(at(values, steps) - then, long_seen)
    swing = decayed_means(then - long_then, long_seen, SLOW, LAST)
    broad_swing = decayed_means(broad_then - long_then, long_seen, EVEN, FAST)
    both_seen, origin_then = long_seen * any_of(at(counts[:, 0], origin)), at(short_mean, origin)
    change, change_spread = _profile(then - origin_then, both_seen)
    broad_change = decayed_means(broad_then - origin_then, both_seen, SLOW)
    pairs_seen = long_seen * at(observed, earlier) * latest_seen
    latest += decayed_means(at(values, steps) - at(values, earlier), pairs_seen, SLOW)
    on_date, before, after = (at(values, steps) for steps in dates)
    all_seen = at(observed, dates[0]) * at(observed, dates[1]) * at(observed, dates[2])
    cycles = join(*(ops.sum(flags, axis=1, keepdims=True) for flags in (seen, long_seen)))
    long, move = shape[:, :1] + swing[:, :1], shape + change
    by_long = join(
        level + join(move[:, :2], move[:, 4:], move[:, :1] * growth(origin_then, both_seen)),
        long_level + join(long, short[:, :1] + broad_swing[:, :1]),
        usual + join(change[:, :1], broad_change),
        long_level + long_drift + short[:, :1] + broad_swing[:, :1],
        latest,  # the last short cycle, changed as the next one changed in earlier long cycles
    )
    variants = join(short, smooth), shape, change, join(swing, broad_swing)
    return Profiles(
        join(*candidates, usual + any_of(cycles[:, 1:]) * (by_long - usual), *trending),
        join(
            *(means[:, 1:] - means[:, :1] for means in variants),
            decayed_means(on_date - (before + after) / 2, all_seen, SLOW),  # a holiday's date
        ),
        short[:, :1],
        long,
        join(short_spread, shape_spread, change_spread),
        cycles,
    )


class Cycles(NamedTuple):
    level: Tensor  # the mean of the cycle that ends at each pair's origin
    means: Tensor  # (steps, series): that of the cycle that ends at each step
    passed: Tensor  # whether the origin has a whole cycle behind it
    drift: Tensor  # what the level gains by the target, at its pace since the first cycle
    compound: Tensor  # the same as a factor, at its rate of growth


def _cycles(history: History, moving: Tensor, period: Tensor, plan: Plan) -> Cycles:
    # A part of a cycle would leave the season in its mean, so the first cycle's steps all take that cycle's.
    in_first = below(history.age, period + 0.5)
    count = ops.maximum(ops.sum(history.observed * in_first, axis=0, keepdims=True), 1.0)
    first = ops.sum(history.values * in_first, axis=0, keepdims=True) / count
    level, since = at(moving, plan["starts"]), at(history.age, plan["starts"]) - period
    passed = below(-0.5, since)
    share = passed / ops.maximum(since, period) * (plan["ahead"] + (period - 1) / 2)
    now, then = (ops.relu(mean - history.zero) + 1e-3 for mean in (level, first))
    compound = ops.exp(ops.clip(ops.log(now / then) * share, -1.5, 1.5))
    means = moving + in_first * (first - moving)
    return Cycles(column(level), means, column(passed), column((level - first) * share), column(compound))


def _profile(deviations: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """Returns means over the cycles, the last of them robust to an odd cycle, and the cycles' spread."""
    means = decayed_means(deviations, seen, SLOW, LAST, FAST, EVEN)
    distances = ops.abs(deviations - means[:, :1])
    spread = decayed_means(distances, seen, SLOW)
    oddness = distances / (spread + 1e-6)
    robust = decayed_means(deviations, seen / (0.5 + oddness * oddness), SLOW)
    return join(means, robust), spread
