"""A regression on known and past inputs, fitted to each history inside the graph.

The network forecasts the series with the inputs' effect taken out, and their effect on the horizon is put
back. Effects are percentages, or nearly amounts where a series has negative values.
Tensors are (steps, series, columns), with a step 0 that is never observed, as in `history`.
"""

from typing import NamedTuple

from keras import ops

from seqkit.network.forecaster.history import TINY, at, below
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import PAST_LAGS, Plan

MAX_AUTOCORRELATION = 0.9
RELEVANCE_ROUNDS = 3
SQUARINGS = 9  # enough to solve a system whose condition number is a few hundred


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
    count = ops.maximum(_total(observed), 1.0)
    never_negative = 1 - below(ops.min(values, axis=0, keepdims=True), 0.0)
    size = _total(ops.abs(values) / count)
    shift = 0.2 * size + (1 - never_negative) * 10 * ops.max(ops.abs(values), axis=0, keepdims=True)
    target = ops.log((values + shift + 1e-30) / (size + shift + 1e-30)) * observed

    blocks = [] if known is None else [_known_columns(_steps_first(known), observed, count, plan)]
    blocks += [] if past is None else _past_columns(_steps_first(past), observed, count, plan)
    history, future, unknown = (ops.concatenate(list(parts), axis=2) for parts in zip(*blocks, strict=True))
    coefficients, variances = _fit(target, history, observed, count, plan)

    adjusted = values + (values + shift) * (ops.exp(-_effect(history, coefficients)) - 1)
    adjusted += never_negative * ops.relu(-adjusted)
    doubt = ops.sum(
        future * future * variances + unknown * coefficients * coefficients, axis=2, keepdims=True
    )
    rest = _effect(future, coefficients), ops.sqrt(doubt), shift, never_negative
    return Effect(_swap(adjusted[1:, :])[:, :, 0], *map(_swap, rest))


def with_effect(quantiles: Tensor, effect: Effect) -> Tensor:
    """Puts the effect back into quantiles of the adjusted series, and widens them by its uncertainty."""
    low, median, high = (quantiles[:, :, LEVELS.index(level)] for level in (0.1, 0.5, 0.9))
    median, deviation = ops.expand_dims(median, 2), ops.expand_dims(high - low, 2) / 2.56
    doubt = effect.doubt * ops.abs(median + effect.shift)
    ratio = doubt / (deviation + 0.05 * doubt + 1e-30)
    widened = median + (quantiles - median) * ops.sqrt(1 + ratio * ratio)
    return widened + (widened + effect.shift) * (ops.exp(effect.ahead) - 1)


Block = tuple[Tensor, Tensor, Tensor]  # columns over the history; over the horizon; their variance there


def _known_columns(known: Tensor, observed: Tensor, count: Tensor, plan: Plan) -> Block:
    """Returns each input and its curvature, held near the range that the history has seen."""
    scaled = ops.clip(_to_unit_range(known, at(known, plan["history"]), observed), -0.25, 1.25)
    columns = ops.concatenate([scaled, scaled * (1 - scaled)], axis=2)
    history = at(columns, plan["history"])
    mean = _total(history * observed) / count
    future = at(columns, plan["future"]) - mean
    return (history - mean) * observed, future, future * 0


def _past_columns(past: Tensor, observed: Tensor, count: Tensor, plan: Plan) -> list[Block]:
    """Returns what was new in each input, at each lag. What is yet to come is expected to be 0."""
    scaled = _to_unit_range(past, past, observed)
    centred = (scaled - _total(scaled * observed) / count) * observed
    news = _whitened(centred, centred, observed, plan)[0]
    variance, blocks = _total(news * news) / count, []
    for lag in range(PAST_LAGS):
        ahead = plan["future_lags"][:, lag]
        history = at(news, plan["history_lags"][:, lag]) * observed
        blocks.append((history, at(news, ahead), variance * (1 - at(observed, ahead))))
    return blocks


def _to_unit_range(values: Tensor, history: Tensor, observed: Tensor) -> Tensor:
    """Scales each column so that its history spans 0 to 1. A constant one becomes 0."""
    hidden = (1 - observed) * 1e30
    low = ops.min(history * observed + hidden, axis=0, keepdims=True)
    span = ops.max(history * observed - hidden, axis=0, keepdims=True) - low
    varies = below(0.0, span)
    return (values - low) * varies / (span * varies + (1 - varies))


def _fit(
    target: Tensor, columns: Tensor, observed: Tensor, count: Tensor, plan: Plan
) -> tuple[Tensor, Tensor]:
    """Returns (1, series, columns) coefficients and their variances.

    Level, season and momentum are the network's to forecast. They are filtered out of the target and the
    columns alike, or any input that drifts would seem to matter. The second fit filters by the residuals.
    """
    both = ops.concatenate([target, columns], axis=2)
    sums, counts = ops.cumsum(both, axis=0), ops.cumsum(observed, axis=0)
    first, last = plan["local"][:, 0], plan["local"][:, 1]
    local = (at(sums, last) - at(sums, first)) / ops.maximum(at(counts, last) - at(counts, first), 1.0)
    both = (both - local) * observed
    residuals = both[:, :, :1]
    for _ in range(2):
        filtered, _ = _whitened(both, residuals, observed, plan)
        coefficients, variances = _relevant_ridge(filtered, count)
        residuals = both[:, :, :1] - _effect(both[:, :, 1:], coefficients)
    return coefficients, variances


def _whitened(values: Tensor, residuals: Tensor, observed: Tensor, plan: Plan) -> tuple[Tensor, Tensor]:
    """Takes out of both what the autocorrelation of `residuals` predicts: by Prais and Winsten's filter."""
    for season in range(3):
        earlier = plan["filter_lags"][:, season]
        paired, lagged = observed * at(observed, earlier), at(residuals, earlier)
        power = _total((residuals * residuals + lagged * lagged) * paired) + 10 * _total(
            residuals * residuals
        ) / ops.maximum(_total(observed), 1.0)
        correlation = ops.clip(2 * _total(residuals * lagged) / (power + TINY), 0.0, MAX_AUTOCORRELATION)
        weight, kept = correlation * paired, paired + (1 - paired) * ops.sqrt(1 - correlation * correlation)
        values, residuals = values * kept - at(values, earlier) * weight, residuals * kept - lagged * weight
    return values, residuals


def _relevant_ridge(both: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """Regresses the first column on the others, and shrinks each coefficient by its own evidence (ARD)."""
    products = ops.matmul(ops.transpose(both, (1, 2, 0)), _swap(both))  # (series, columns, columns)
    norms = ops.sqrt(_swap(_total(both * both)) + 1e-8)
    correlations = products / norms / _transposed(norms)
    gram, wanted, count = correlations[:, 1:, 1:], correlations[:, :1, 1:], _swap(count)
    position = ops.cumsum(ops.ones_like(wanted), axis=2)
    identity = below(ops.abs(position - _transposed(position)), 0.5)
    prior = 0.5 * ops.ones_like(wanted) / ops.max(position, axis=2, keepdims=True)  # each one's variance
    noise = 1 / count
    for _ in range(RELEVANCE_ROUNDS):
        determined = prior / (prior + noise)  # the share of a coefficient that the data decides
        coefficients = _solve(gram, determined, wanted, identity)
        unexplained = 1 - ops.sum(coefficients * wanted, axis=2, keepdims=True)
        noise = ops.maximum(unexplained, 1e-3) / ops.maximum(count - 2, 1.0)
        prior = coefficients * coefficients / (determined + 0.2) + TINY
    units = norms[:, :, :1] / norms[:, :, 1:]
    return _swap(coefficients * units), _swap(
        noise * determined * units * units * below(2e-4, norms[:, :, 1:])
    )


def _solve(gram: Tensor, determined: Tensor, wanted: Tensor, identity: Tensor) -> Tensor:
    """Solves the ridge system by a Neumann series, since no export format has a matrix inverse."""
    root = ops.sqrt(determined)
    system = gram * root * _transposed(root) + identity * (1 - determined)
    bound = ops.max(ops.sum(ops.abs(system), axis=2, keepdims=True), axis=1, keepdims=True) + 1e-3
    remainder, solution = identity - system / bound, wanted * root / bound
    for _ in range(SQUARINGS):
        solution += ops.matmul(solution, remainder)
        remainder = ops.matmul(remainder, remainder)
    return solution * root


def _effect(columns: Tensor, coefficients: Tensor) -> Tensor:
    return ops.clip(ops.sum(columns * coefficients, axis=2, keepdims=True), -4.0, 4.0)


def _total(values: Tensor) -> Tensor:
    return ops.sum(values, axis=0, keepdims=True)


def _steps_first(values: Tensor) -> Tensor:
    return ops.pad(_swap(values), ((1, 0), (0, 0), (0, 0)))


def _swap(values: Tensor) -> Tensor:
    return ops.transpose(values, (1, 0, 2))


def _transposed(matrices: Tensor) -> Tensor:
    return ops.transpose(matrices, (0, 2, 1))
