"""The effect of known and past inputs, by a regression that is fitted to each history inside the graph.

The network forecasts the series with the inputs' effect taken out, and their effect on the horizon is put
back. Effects are percentages, or nearly amounts where a series has negative values.
Tensors are (steps, series, columns), with a step 0 that is never observed, as in `history`.
"""

from typing import NamedTuple

from keras import ops

from seqkit.network.forecaster.history import at, below
from seqkit.network.forecaster.least_squares import fit_regression, fitted, swap, total, whitened
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import PAST_LAGS, Plan

SHIFT = 0.15  # of the mean: added before the logarithm, so that zeros have one
MAX_RECORD = 0.1  # by which a future effect may pass the largest so far, since its exponential overshoots
# The squared t-statistic below which a column is dropped. A known input is likely to matter, and its
# curvature or any one lag of a past input is not.
LIKELY, UNLIKELY = 2.0, 14.0


class Effect(NamedTuple):
    adjusted: Tensor  # (series, window): the history without it
    ahead: Tensor  # (series, horizon, 1), on the scale of log(value + shift)
    doubt: Tensor  # the standard error of that
    shift: Tensor  # (series, 1, 1)
    never_negative: Tensor


def fit_effect(
    values: Tensor, observed: Tensor, known: Tensor | None, past: Tensor | None, plan: Plan
) -> Effect:
    values, observed = (_steps_first(ops.expand_dims(x, 2)) for x in (values * observed, observed))
    count = ops.maximum(total(observed), 1.0)
    never_negative = 1 - below(ops.min(values, axis=0, keepdims=True), 0.0)
    size = total(ops.abs(values) / count)
    shift = SHIFT * size + (1 - never_negative) * 10 * ops.max(ops.abs(values), axis=0, keepdims=True)
    target = ops.log((values + shift + 1e-30) / (size + shift + 1e-30)) * observed

    blocks = [] if known is None else [_known_columns(_steps_first(known), observed, count, plan)]
    blocks += [] if past is None else _past_columns(_steps_first(past), observed, count, plan)
    history, future, unknown, hurdles = (
        ops.concatenate(list(parts), axis=2) for parts in zip(*blocks, strict=True)
    )
    coefficients, variances = fit_regression(target, history, hurdles, observed, plan)

    so_far, ahead = (ops.clip(fitted(columns, coefficients), -4.0, 4.0) for columns in (history, future))
    ahead = ops.minimum(ahead, ops.max(so_far, axis=0, keepdims=True) + MAX_RECORD)
    adjusted = values + (values + shift) * (ops.exp(-so_far) - 1)
    adjusted += never_negative * ops.relu(-adjusted)
    doubt = ops.sum(
        future * future * variances + unknown * coefficients * coefficients, axis=2, keepdims=True
    )
    rest = ahead, ops.sqrt(doubt), shift, never_negative
    return Effect(swap(adjusted[1:, :])[:, :, 0], *map(swap, rest))


def with_effect(quantiles: Tensor, effect: Effect) -> Tensor:
    """Puts the effect back into quantiles of the adjusted series, and widens them by its uncertainty."""
    low, median, high = (quantiles[:, :, LEVELS.index(level)] for level in (0.1, 0.5, 0.9))
    median, deviation = ops.expand_dims(median, 2), ops.expand_dims(high - low, 2) / 2.56
    doubt = effect.doubt * ops.abs(median + effect.shift)
    ratio = doubt / (deviation + 0.05 * doubt + 1e-30)
    widened = median + (quantiles - median) * ops.sqrt(1 + ratio * ratio)
    return widened + (widened + effect.shift) * (ops.exp(effect.ahead) - 1)


class Block(NamedTuple):
    """Some of the regression's columns."""

    history: Tensor
    future: Tensor
    unknown: Tensor  # the variance of `future`
    hurdle: Tensor


def _known_columns(known: Tensor, observed: Tensor, count: Tensor, plan: Plan) -> Block:
    """Returns each input and its curvature, held within the range that the history has seen."""
    scaled = ops.clip(_to_unit_range(known, at(known, plan["history"]), observed), 0.0, 1.0)
    columns = ops.concatenate([scaled, scaled * (1 - scaled)], axis=2)
    history = at(columns, plan["history"])
    mean = total(history * observed) / count
    future = at(columns, plan["future"]) - mean
    zeros = scaled[:1, :] * 0
    hurdle = ops.concatenate([zeros + LIKELY, zeros + UNLIKELY], axis=2)
    return Block((history - mean) * observed, future, future * 0, hurdle)


def _past_columns(past: Tensor, observed: Tensor, count: Tensor, plan: Plan) -> list[Block]:
    """Returns what was new in each input, at each lag. What is yet to come is expected to be 0."""
    scaled = _to_unit_range(past, past, observed)
    centred = (scaled - total(scaled * observed) / count) * observed
    news = whitened(centred, centred, observed, plan)[0]
    variance, blocks = total(news * news) / count, []
    for lag in range(PAST_LAGS):
        ahead = plan["future_lags"][:, lag]
        history = at(news, plan["history_lags"][:, lag]) * observed
        unknown = variance * (1 - at(observed, ahead))
        blocks.append(Block(history, at(news, ahead), unknown, variance * 0 + UNLIKELY))
    return blocks


def _to_unit_range(values: Tensor, history: Tensor, observed: Tensor) -> Tensor:
    """Scales each column so that its history spans 0 to 1. A constant one becomes 0."""
    hidden = (1 - observed) * 1e30
    low = ops.min(history * observed + hidden, axis=0, keepdims=True)
    span = ops.max(history * observed - hidden, axis=0, keepdims=True) - low
    varies = below(0.0, span)
    return (values - low) * varies / (span * varies + (1 - varies))


def _steps_first(values: Tensor) -> Tensor:
    return ops.pad(swap(values), ((1, 0), (0, 0), (0, 0)))
