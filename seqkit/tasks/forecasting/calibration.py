"""Calibrating a forecast's quantiles, by step ahead, on held-out origins.

A calibrated quantile is read from another place in the same grid: if 95% of the true values lay below
the network's 98% quantile, that becomes the 95% one. A place is a normal score. So quantiles keep their
order, a wide grid stays wider than a narrow one, and quantiles that tie stay tied.
"""

import numpy as np
from numpy.typing import ArrayLike

from seqkit.data.batches import subsample
from seqkit.data.spans import Array, Examples
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.tasks.forecasting.grid import GRID, HIGH, SCORES, locate
from seqkit.tasks.heads import Calibration
from seqkit.tasks.predictors import Predictor

MAX_VALUES = 300_000
MAX_KNOTS = 6
MIN_WIDENING, MAX_WIDENING = 0.25, 20.0
UNREACHABLE = 100 * SCORES[HIGH]  # a surprise after a flat history, which no widening would cover
PRIOR_SPREAD = 0.4  # how far a place is expected to be off, in normal scores
PRIOR_PERIODS = 1.5  # what a pretrained grid is worth: a period is calm or wild for many series at once
MAX_SHIFT = 3.0  # of an estimate from its prior, so that one wild horizon counts for little


def knot_weights(knots: int, horizon: int) -> Array:
    """Returns (knots, horizon): each knot's share in each step. Knots are even in the step's logarithm."""
    steps, places = np.log(np.arange(1, horizon + 1)), np.linspace(0, np.log(horizon), knots)
    return np.array([np.interp(steps, places, knot) for knot in np.eye(knots)])


def reading_matrix(places: list[float]) -> Array:
    """Returns the (levels, places) matrix that reads a grid at these normal scores."""
    below, share = locate(np.array(places))
    levels = np.eye(len(LEVELS))
    return np.asarray(levels[:, below] * (1 - share) + levels[:, below + 1] * share)


def fit_calibration(
    model: Predictor, held_out: Examples, *, pretrained: bool, move_median: bool = False
) -> Calibration:
    """Fits the places, and shrinks them towards a prior as far as the independent origins are few.

    The prior of a `pretrained` model is its own grid. That of any other is its grid widened by one factor,
    since a network's errors in training say little about new ones.
    """
    if not len(held_out):
        return []
    horizon, channels = int(held_out.targets.lengths[0]), held_out.targets.values.shape[1]
    sample = held_out[subsample(len(held_out), max(MAX_VALUES // (horizon * channels), 1))]
    outputs = model(sample)
    truth = sample.targets.padded().astype(outputs.dtype)  # so that it ties with a bound
    lowest, highest = _places_of(truth, outputs[..., GRID])
    usable = ~np.isnan(truth) & (lowest < UNREACHABLE) & (highest > -UNREACHABLE)
    if not usable.any():
        return []
    lowest, highest, steps = lowest[usable], highest[usable], np.nonzero(usable)[1]
    in_targets = held_out.targets.covered()
    covered, series = in_targets.sum(), np.count_nonzero(np.diff(in_targets.astype(np.int8), prepend=0) > 0)
    widening, caution = (1.0, 1.0) if pretrained else _widening(lowest, highest, covered / horizon)
    # Series share a period's surprises, so errors that lean one way rarely do so again, and both sides move
    # alike. That fails where values pile up at a bound, or where the forecast is not the median.
    apart = 1.0 if move_median else np.mean(lowest < highest)
    prior, knots, calibration = SCORES * widening, min(horizon, MAX_KNOTS), []
    for step, shares in zip(np.geomspace(1, horizon, knots), knot_weights(knots, horizon), strict=True):
        shift = np.zeros_like(prior)
        if (weights := shares[steps]).any():
            each_side = np.clip(prior, *(_quantiles(side, LEVELS, weights) for side in (lowest, highest)))
            seen = apart * each_side + (1 - apart) * _both_sides(prior, lowest, highest, weights)
            shift = np.clip(seen - prior, -MAX_SHIFT * widening, MAX_SHIFT * widening)
        periods = min(len(held_out), covered / step) / series if pretrained else np.inf
        places = (prior + _trust(min(len(sample), covered / step), periods) * shift) * caution
        calibration.append(_in_order(places, move_median).round(6).tolist())
    return calibration


def _places_of(truth: Array, grid: Array) -> tuple[Array, Array]:
    """Returns the lowest and the highest normal score at which each grid gives its true value.

    They differ where it ties with quantiles. A range of places is then right, and the nearest is taken.
    """

    def place(levels_below: Array) -> Array:
        below = np.clip(levels_below - 1, 0, len(LEVELS) - 2)
        low, high = (np.take_along_axis(grid, at[..., None], -1)[..., 0] for at in (below, below + 1))
        with np.errstate(all="ignore"):
            share = np.where(
                high > low, (truth - low) / (high - low), np.where(levels_below, np.inf, -np.inf)
            )
        return np.asarray(SCORES[below] + share * np.diff(SCORES)[below])

    return place((grid < truth[..., None]).sum(-1)), place((grid <= truth[..., None]).sum(-1))


def _widening(lowest: Array, highest: Array, independent: float) -> tuple[float, float]:
    """Returns the factor that gives the interval its coverage, and Student's allowance for few origins."""
    from scipy.special import stdtrit

    needed = _both_sides(SCORES, lowest, highest, np.ones(len(lowest)))[HIGH] / SCORES[HIGH]
    caution = stdtrit(max(independent, 2), LEVELS[HIGH]) / SCORES[HIGH]
    return float(np.clip(needed, MIN_WIDENING, MAX_WIDENING)), float(caution)


def _both_sides(prior: Array, lowest: Array, highest: Array, weights: Array) -> Array:
    """Returns the symmetric places at which each central interval holds its share of the true values."""
    nearest, furthest = np.maximum(np.maximum(lowest, -highest), 0), np.maximum(-lowest, highest)
    shares = np.abs(2 * np.array(LEVELS) - 1).round(6)  # the same on both sides
    limits = (_quantiles(distances, shares, weights) for distances in (nearest, furthest))
    return np.asarray(np.sign(prior) * np.clip(np.abs(prior), *limits))


def _quantiles(places: Array, levels: ArrayLike, weights: Array) -> Array:
    finite = places.clip(-UNREACHABLE, UNREACHABLE)
    return np.asarray(np.quantile(finite, np.array(levels), weights=weights, method="inverted_cdf"))


def _trust(independent: float, periods: float) -> Array:
    """Returns the weight of each level's estimate against the prior. The tails need more origins."""
    levels, density = np.array(LEVELS), np.exp(-(SCORES**2) / 2) / np.sqrt(2 * np.pi)
    variance = levels * (1 - levels) / density**2 / independent
    return np.asarray(1 / (1 + variance / PRIOR_SPREAD**2 + PRIOR_PERIODS / periods))


def _in_order(places: Array, move_median: bool) -> Array:
    """Keeps the places in order, within the limits of widening, and the forecast inside its interval."""
    least = np.where(np.abs(SCORES) > SCORES[HIGH - 1] + 1e-6, MIN_WIDENING, 0) * SCORES
    low, high = np.sort([least, MAX_WIDENING * SCORES], axis=0)
    if move_median:
        low[least == 0], high[least == 0] = -np.inf, np.inf
    return np.sort(places.clip(low, high))
