"""The loops of `smoothing.py`, in Numba. A history is a row, padded on the left with NaN.

They are written element by element, which compiles several times faster than array expressions.
"""

from contextlib import suppress
from math import isnan, log, sqrt

import numpy as np
from numba import njit

from seqkit.data.spans import Array

MIN_Z_SCORE = 1.645  # of a season's F-ratio: a test at 95%
TREND_PARAMETERS = 3  # beta, the damping and the first slope
MIN_TREND_STEPS = 8


@njit
def deseasonalise(histories: Array, seasons: Array, horizon: int) -> tuple[Array, Array, Array]:
    """Classical decomposition, one season after the other. It is multiplicative for a positive history.

    Returns the adjusted histories, and the (histories, horizon) factors and terms that undo it.
    """
    adjusted = histories.copy()
    factors, terms = np.ones((len(histories), horizon)), np.zeros((len(histories), horizon))
    for row in range(len(histories)):
        values, positive = _unpadded(adjusted[row]), True
        for value in values:
            positive &= value > 0
        for season in seasons:
            if len(values) < 2 * season:
                continue
            indices = _seasonal_indices(values, season, positive)
            phase = 0
            for step in range(len(values) + horizon):
                index, ahead = indices[phase], step - len(values)
                phase = phase + 1 if phase + 1 < season else 0
                if ahead < 0:
                    values[step] = values[step] / (1 + index) if positive else values[step] - index
                elif positive:
                    factors[row, ahead] *= 1 + index
                else:
                    terms[row, ahead] += index
    return adjusted, factors, terms


@njit
def _seasonal_indices(values: Array, season: int, relative: bool) -> Array:
    """Returns each phase's mean deviation from the moving average, shrunk by the share that is noise."""
    count, half = len(values), season // 2
    sums = np.zeros(count + 1)
    for step in range(count):
        sums[step + 1] = sums[step] + values[step] - values[0]
    indices, repeats, squares, phase = np.zeros(season), np.zeros(season), 0.0, 0
    # Near the ends there is no centred average. A short history needs those steps, and extends it there.
    slope = (sums[count] - sums[count - season] - sums[season]) / (season * (count - season))
    margin = half if count >= 3 * season else 0
    for step in range(count):
        if margin <= step < count - margin:
            at = min(max(step, half), count - 1 - half)
            total = sums[at + half + 1] - sums[at - half]
            if season % 2 == 0:
                total -= (values[at - half] + values[at + half]) / 2 - values[0]
            average = values[0] + total / season
            average += max(slope * (step - at), -average / 2) if relative else slope * (step - at)
            deviation = values[step] / average - 1 if relative else values[step] - average
            indices[phase] += deviation
            repeats[phase] += 1
            squares += deviation**2
        phase = phase + 1 if phase + 1 < season else 0
    between, mean = 0.0, 0.0
    for phase in range(season):
        indices[phase] /= repeats[phase]
        mean += indices[phase] / season
    for phase in range(season):
        between += repeats[phase] * (indices[phase] - mean) ** 2
        squares -= repeats[phase] * indices[phase] ** 2
    freedom = count - 2 * margin - season
    ratio = (between / (season - 1) + 1e-150) / (max(squares, 0) / freedom + 1e-150)
    kept = 1 - 1 / ratio if log(ratio) > MIN_Z_SCORE * sqrt(2 / (season - 1) + 2 / freedom) else 0.0
    for phase in range(season):
        indices[phase] = kept * ((1 + indices[phase]) / (1 + mean) - 1 if relative else indices[phase] - mean)
    return indices


@njit
def smooth(histories: Array, models: Array) -> Array:
    """Runs each of the (3, models) of alpha, beta and damping over each history, and keeps the best by AIC.

    Returns (5, histories): its last level and slope, the least-squares slope, its alpha and its damping.
    """
    alpha, beta, damping = models[0], models[1], models[2]
    level, slope, squares = np.empty(len(alpha)), np.empty(len(alpha)), np.empty(len(alpha))
    found = np.empty((5, len(histories)))
    for row in range(len(histories)):
        values = _unpadded(histories[row])
        count, line = len(values), 0.0
        for step in range(count):
            line += (step - (count - 1) / 2) * (values[step] - values[0])
        line *= 12 / max(count**3 - count, 1)
        for model in range(len(alpha)):
            slope[model] = line if damping[model] else 0.0
            first, total = min(int(1 / alpha[model]), count), 0.0  # as many as the level remembers
            for step in range(first):
                total += values[step] - slope[model] * (step + 1)
            level[model], squares[model] = total / first, 0.0
        for value in values:
            for model in range(len(alpha)):
                rise = damping[model] * slope[model]
                error = value - level[model] - rise
                squares[model] += error * error
                level[model] += rise + alpha[model] * error
                slope[model] = rise + beta[model] * error
        best, penalty = 0, np.exp(2 * TREND_PARAMETERS / count)
        for model in range(len(alpha)):
            if damping[model]:
                squares[model] = squares[model] * penalty if count >= MIN_TREND_STEPS else np.inf
            if squares[model] < squares[best]:
                best = model
        for at, result in enumerate((level[best], slope[best], line, alpha[best], damping[best])):
            found[at, row] = result
    return found


@njit
def _unpadded(history: Array) -> Array:
    first = 0
    while isnan(history[first]):
        first += 1
    return history[first:]


for _function in (deseasonalise, smooth):
    with suppress(RuntimeError):  # no folder can be written to
        _function.enable_caching()
