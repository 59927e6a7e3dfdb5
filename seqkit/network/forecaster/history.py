"""The levels and scale of a series at each step that the LSTM reads, from that step and earlier ones.

Tensors here have steps first and series last, so that one table of steps gathers for a whole batch.
"""

from typing import NamedTuple

from keras import ops

from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.plan import Plan

TINY = 1e-12


class History(NamedTuple):
    """Each is (steps, series). Values are centred and at most 2 in size, which keeps float32 sums exact."""

    values: Tensor  # 0 where not observed
    observed: Tensor
    zero: Tensor  # (1, series): where the original 0 now lies
    sums: Tensor
    counts: Tensor
    age: Tensor  # steps since the first value, that one included


class Levels(NamedTuple):
    """Each is (steps read, ..., series). `means` and `centres` follow the plan's `level_starts`."""

    means: Tensor
    centres: Tensor  # the mean time of the values in each mean
    scale: Tensor  # the typical change over a season
    typical_size: Tensor  # of the values that are not zero
    never_negative: Tensor
    moves: Tensor  # whether any two values differ
    features: Tensor


def at(values: Tensor, steps: Tensor) -> Tensor:
    return ops.take(values, steps, axis=0)


def column(values: Tensor) -> Tensor:
    """Makes (steps, series) one feature: (steps, 1, series)."""
    return ops.expand_dims(values, 1)


def join(*features: Tensor) -> Tensor:
    return ops.concatenate(list(features), axis=1)


def any_of(count: Tensor) -> Tensor:
    return ops.minimum(count, 1.0)


def below(left: Tensor, right: Tensor) -> Tensor:
    return ops.cast(ops.less(left, right), "float32")


def normalise(values: Tensor, observed: Tensor) -> tuple[History, Tensor]:
    """Takes (series, window), and returns the history with its (series, 1) divisor."""
    size = ops.max(ops.abs(values * observed), axis=1, keepdims=True)
    values = values * observed / ops.maximum(size, 1e-30)
    values, observed = (ops.pad(ops.transpose(x, (1, 0)), ((1, 0), (0, 0))) for x in (values, observed))
    counts = ops.cumsum(observed, axis=0)
    zero = -ops.sum(values * observed, axis=0) / ops.maximum(ops.sum(observed, axis=0), 1.0)
    zero = ops.expand_dims(zero, 0)
    values = (values + zero) * observed
    age = ops.cumsum(any_of(counts), axis=0)
    return History(values, observed, zero, ops.cumsum(values, axis=0), counts, age), size


def levels_of(history: History, plan: Plan) -> Levels:
    read, starts = plan["read"], plan["level_starts"]
    count = ops.maximum(at(history.counts, read), 1.0)
    counts = column(at(history.counts, read)) - at(history.counts, starts)

    def means(sums: Tensor) -> Tensor:
        """A window inside a gap takes the mean of the whole history."""
        fallback = column(at(sums, read) / count) * (1 - any_of(counts))
        return (column(at(sums, read)) - at(sums, starts) + fallback) / ops.maximum(counts, 1.0)

    def running_mean(values: Tensor) -> Tensor:
        return at(ops.cumsum(values * history.observed, axis=0), read) / count

    original = history.values - history.zero
    size = running_mean(ops.abs(original))
    changes = _typical_changes(history, plan)
    # A constant history says nothing of its spread, so its size stands in.
    first = ops.sum(history.values * below(history.age, 1.5), axis=0, keepdims=True)
    moves = below(TINY, running_mean(ops.abs(history.values - first)))
    scale = moves * (changes[:, 1] + changes[:, 2]) / 2 + (1 - moves) * 0.1 * size + below(size, TINY) + TINY
    running_size = ops.cumsum(ops.abs(original) * history.observed, axis=0)
    is_zero = ops.relu(1 - 10 * ops.abs(original) * history.counts / (running_size + TINY))
    zeros = running_mean(is_zero)
    never_negative = below(running_mean(ops.relu(-original)), TINY)
    level = means(history.sums)
    features = [
        ops.log(0.02 + changes / column(scale)) / 2,
        ops.arcsinh((level[:, :1] - history.zero) / column(scale)) / 3,
        *map(column, [moves, never_negative, zeros, ops.log(count) / 3, 1 / count]),
        *(column(at(flags * history.observed, read)) for flags in (1.0, is_zero)),
    ]
    return Levels(
        level,
        means(ops.cumsum(history.observed * plan["time"], axis=0)),
        column(scale),
        column(size / ops.maximum(1 - zeros, 1e-3)),
        column(never_negative),
        column(moves),
        join(*features),
    )


def _typical_changes(history: History, plan: Plan) -> Tensor:
    """Returns (steps read, 3, series): the mean change over a season, lately, for longer, and ever.

    It is that of the season that repeats better. The distance from the last short cycle's mean counts a
    little, and decides where no season has passed.
    """
    values, observed, previous = history.values, history.observed, plan["lags"][:, 0]
    before = plan["moving_starts"][:, 0]
    count = at(history.counts - at(history.counts, before), previous)
    mean = at(history.sums - at(history.sums, before), previous) / ops.maximum(count, 1.0)
    near = 0.03 * observed * any_of(count)
    distances = near * ops.abs(values - mean)

    def totals(values: Tensor) -> Tensor:
        sums = ops.cumsum(values, axis=0)
        return column(at(sums, plan["read"])) - at(sums, plan["scale_starts"])

    def over(season: Tensor) -> Tensor:
        paired = observed * at(observed, season)
        changes = totals(paired * ops.abs(values - at(values, season)) + distances)
        return ops.relu(changes) / ops.maximum(totals(paired + near), 0.02)

    return ops.minimum(over(plan["lags"][:, 1]), over(plan["lags"][:, 2]))
