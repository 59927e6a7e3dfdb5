"""The synthetic series that the forecaster learns from. It has seen no others.

A series is a trend, seasons, noise and events, summed on a log scale and then turned into amounts, counts
or signed values. Each part is present or not, and large or small, by chance. A size of 0.1 is about 10%.
"""

import numpy as np
from numpy.typing import NDArray

from seqkit.pretrained.forecaster.draws import Draws, autoregress
from seqkit.pretrained.forecaster.synthetic_seasons import seasonal

Array = NDArray[np.float64]
STEPS_IN_A_YEAR = {4: 4, 12: 12, 52: 52, 7: 365, 5: 260}


def synthetic_series(rng: np.random.Generator, count: int, steps: int, short: int, long: int) -> Array:
    """Returns (count, steps) values with these seasons, as `usable_seasons` gives them. Gaps are NaN."""
    draw = Draws(rng, count, steps)
    if short == 1:  # years, or readings at any rate
        year = np.where(draw.chance(0.65 if steps < 100 else 0.1), 1, draw.log_uniform(2, 500))
    else:
        year = np.full((count, 1), STEPS_IN_A_YEAR.get(short, 365 * short if long else 12 * short))
    noisiness = draw.log_uniform(0.4, 2.2)  # a small shop is less regular than a nation, in every way
    plain = draw.chance(0.04)  # nothing but noise: there must be no finding patterns in it
    trend = _trend(draw, year, short) * ~plain
    season = seasonal(draw, short, long) * ~plain
    noise = noisiness * (_noise(draw, year, short) + _events(draw, short) + _cycles(draw, year))
    noise = np.where(plain, _shocks(draw) * draw.log_uniform(0.03, 1.2), noise)
    return _with_gaps(draw, _observe(draw, trend, season, noise))


def _shocks(draw: Draws) -> Array:
    """Returns independent noise with a spread of about 1, which may be heavy-tailed and skewed."""
    shocks = draw.normal()
    bent = shocks * (1 + draw.chance(0.5) * draw.uniform(0, 0.5) * (np.abs(shocks) - 1.3))
    return bent + draw.chance(0.3) * draw.uniform(-0.2, 0.2) * (shocks**2 - 1)


def _trend(draw: Draws, year: Array, short: int) -> Array:
    time = np.arange(draw.steps)
    drift = draw.chance(0.75) * (0.03 + 0.045 * draw.normal(1) * draw.log_uniform(0.3, 2.5)) / year
    memory = 1 - draw.log_uniform(0.03, 0.8) / year**0.75
    bending = draw.chance(0.55) * draw.log_uniform(0.008, 0.12) / year**0.9
    slope = drift + bending * autoregress(_shocks(draw), memory)
    walk = draw.chance(0.75) * draw.log_uniform(0.01, 0.18) / year**0.45 * _shocks(draw)
    shifts = draw.chance(0.3) * draw.rare(draw.log_uniform(0.3, 4) / draw.steps) * draw.log_uniform(0.04, 0.5)
    level = np.cumsum(slope + walk + shifts, axis=1)
    # Products are launched and phased out along an S-curve.
    turn = (time - draw.uniform(-0.1, 1) * draw.steps) / (draw.log_uniform(0.02, 0.3) * draw.steps)
    level -= draw.chance(0.1) * draw.log_uniform(0.3, 3) * (1 + np.tanh(turn * draw.sign(0.4))) / 2
    level -= level[:, -draw.steps // 4 :].mean(axis=1, keepdims=True)
    return 6 * np.tanh(level / 6)


def _noise(draw: Draws, year: Array, short: int) -> Array:
    """Returns noise that reverts to 0 at once, within steps, and within cycles, as weather does."""
    fast_sampling = np.log(year) / np.log(365)  # the finer the steps, the more alike are neighbours
    white = draw.chance(0.9) * draw.log_uniform(0.006, 0.2) * _shocks(draw)
    white = autoregress(white, draw.chance(0.25) * draw.uniform(-0.5, 0.3))
    lasting = 1 - 1 / draw.log_uniform(1.2, 4 + short)
    quick = autoregress(_shocks(draw), lasting)
    quick = autoregress(quick, draw.chance(0.35 * fast_sampling) * lasting * draw.uniform(0.3, 1))
    slow = autoregress(draw.normal(), 1 - 1 / (draw.log_uniform(1.5, 20) * (short + 2)))
    size = draw.log_uniform(0.01, 0.2)
    noise = white * np.where(draw.chance(0.4 * (fast_sampling - 0.7)), 0.1, 1)
    noise += draw.chance(0.35 + 0.4 * fast_sampling) * size * quick
    volatility = autoregress(draw.normal(), 1 - 1 / draw.log_uniform(3, 100))
    noise *= np.exp(draw.chance(0.35) * draw.uniform(0.1, 0.6) * volatility)
    return noise + draw.chance(0.2 + 0.4 * fast_sampling) * size * draw.log_uniform(0.3, 2) * slow


def _events(draw: Draws, short: int) -> Array:
    """Returns outliers, and bursts that die away, such as promotions and news."""
    outliers = draw.chance(0.35) * draw.rare(draw.log_uniform(0.003, 0.05)) * draw.log_uniform(0.05, 0.6)
    bursts = np.abs(draw.rare(draw.log_uniform(0.003, 0.25))) * draw.log_uniform(0.08, 0.9) * draw.sign(0.8)
    lasting = draw.chance(0.6) * (1 - 1 / draw.log_uniform(1.1, 3 + short / 2))
    return outliers + draw.chance(0.2) * autoregress(bursts, lasting) / np.sqrt(1 - lasting**2)


def _cycles(draw: Draws, year: Array) -> Array:
    """Returns a wave of a length that no calendar gives, such as the business cycle."""
    business = draw.chance(0.6) & (year <= 52)
    period = np.where(business, year * draw.uniform(3, 11), draw.log_uniform(2.5, 200))
    wander = np.cumsum(draw.normal(), axis=1) * draw.log_uniform(0.05, 1.5) / np.sqrt(period)
    wave = np.sin(2 * np.pi * np.arange(draw.steps) / period + wander + draw.uniform(0, 2 * np.pi))
    return draw.chance(0.15) * draw.log_uniform(0.015, 0.3) * wave


def _observe(draw: Draws, trend: Array, season: Array, noise: Array) -> Array:
    """Turns the parts into values: multiplied or added, then perhaps counted, capped or rounded."""
    total = np.clip(trend + season + noise, -9, 9)
    kind = draw.uniform(0, 1)
    added = np.where(kind < 0.72, np.exp(trend), 1 + trend) + season + noise
    added += draw.chance(0.3) * (kind > 0.72) * 2 * draw.normal(1)  # as temperatures, with no true zero
    values = np.where(kind < 0.58, np.exp(total), np.where(draw.chance(0.4), np.maximum(added, 0), added))
    # Solar power and opening hours are 0 for a part of each cycle.
    daylight = np.maximum(season - draw.uniform(-0.8, 0.2) * season.std(axis=1, keepdims=True), 0)
    values = np.where(
        draw.chance(0.04) & season.any(axis=1)[:, None], daylight * np.exp(total - season), values
    )
    spread = values.std(axis=1, keepdims=True) + 1e-9
    ceiling = values.mean(axis=1, keepdims=True) + spread * draw.uniform(0.3, 1.5)
    values = np.where(draw.chance(0.02), np.minimum(values, ceiling), values)
    tick = spread * draw.log_uniform(0.1, 1.5)
    values = np.where(draw.chance(0.04), np.round(values / tick) * tick, values)
    counted = draw.chance(0.2)[:, 0]
    values[counted] = _counts(Draws(draw.rng, int(counted.sum()), draw.steps), np.exp(total[counted]))
    return values


def _counts(draw: Draws, rate: Array) -> Array:
    """Returns counts, which may be overdispersed, or come as a few orders of several units."""
    orders = draw.chance(0.4)
    # Demand for a slow mover comes and goes.
    interest = autoregress(draw.normal(), 1 - 1 / draw.log_uniform(4, 80)) * draw.uniform(0, 1)
    rate = rate * np.where(orders, draw.log_uniform(0.04, 1.5) * np.exp(interest), draw.log_uniform(0.3, 300))
    counts = draw.rng.poisson(rate)
    extra = draw.rng.poisson(counts * draw.log_uniform(0.1, 10) * draw.rng.exponential(size=counts.shape))
    return (counts + orders * draw.chance(0.75) * extra).astype(np.float64)


def _with_gaps(draw: Draws, values: Array) -> Array:
    scattered = draw.chance(0.08) & (draw.rng.random(values.shape) < draw.log_uniform(0.005, 0.5))
    since = np.arange(draw.steps) - draw.uniform(0, 1) * draw.steps
    outage = draw.chance(0.06) & (since > 0) & (since < draw.log_uniform(0.01, 0.3) * draw.steps)
    return np.where(scattered | outage, np.nan, values)
