"""The synthetic series that the forecaster learns from. It has seen no others.

A series is a trend, seasons, noise and events, summed on a log scale and then turned into amounts, counts
or signed values. Each part is present or not, and large or small, by chance. A size of 0.1 is about 10%.
"""

import numpy as np

from seqkit.pretrained.forecaster.draws import Array, Draws, autoregress
from seqkit.pretrained.forecaster.synthetic_seasons import fixed_seasons, seasonal

STEPS_IN_A_YEAR = {4: 4, 12: 12, 52: 52, 7: 365, 5: 260}


def synthetic_series(rng: np.random.Generator, count: int, steps: int, short: int, long: int) -> Array:
    """Returns (count, steps) values with these seasons, as `usable_seasons` gives them. Gaps are NaN."""
    draw = Draws(rng, count, steps)
    if short == 1:  # years, or readings at any rate
        year = np.where(draw.chance(0.65 if steps < 100 else 0.1), 1, draw.log_uniform(2, 500))
    else:
        year = np.full((count, 1), STEPS_IN_A_YEAR.get(short, 365 * short if long else 12 * short))
    # A nation is more regular than a small shop in every way, and more so where its day is what varies.
    noisiness = draw.log_uniform(0.1 if year.min() > 365 else 0.3, 2.2)
    noisiness *= np.where(draw.chance(0.04), draw.log_uniform(0.03, 0.5), 1)  # as a simulation's output
    plain = draw.chance(0.04)  # nothing but noise: there must be no finding patterns in it
    trend = _trend(draw, year, np.minimum(2 * noisiness, 1)) * ~plain
    season = seasonal(draw, short, long, np.minimum(noisiness, 1)) * ~plain
    noise = noisiness * (_noise(draw, year, short) + _events(draw, short) + _cycles(draw, year))
    noise += _promotions(draw) * (year <= 365)
    noise = np.where(plain, _shocks(draw) * draw.log_uniform(0.03, 1.2), noise)
    values = np.where(draw.chance(0.04), _prices(draw), _observe(draw, trend, season, noise))
    return _with_faults(draw, np.where(draw.chance(0.06), _steady(draw, short, long), values))


def _shocks(draw: Draws) -> Array:
    """Returns independent noise with a spread of about 1, which may be heavy-tailed and skewed."""
    shocks = draw.normal()
    bent = shocks * (1 + draw.chance(0.5) * draw.uniform(0, 0.5) * (np.abs(shocks) - 1.3))
    return bent + draw.chance(0.3) * draw.uniform(-0.2, 0.2) * (shocks**2 - 1)


def _spells(draw: Draws, most: float) -> Array:
    """Returns factors that give noise calm and wild spells."""
    volatility = autoregress(draw.normal(), 1 - 1 / draw.log_uniform(3, 100))
    return np.exp(draw.chance(0.4) * draw.uniform(0.1, most) * volatility)


def _trend(draw: Draws, year: Array, roughness: Array) -> Array:
    time = np.arange(draw.steps)

    def growth() -> Array:
        return draw.chance(0.7) * (0.022 + 0.04 * draw.normal(1) * draw.log_uniform(0.3, 2.5)) / year

    drift = np.where(draw.chance(0.5) & (time > draw.uniform(0.2, 1) * draw.steps), growth() / 2, growth())
    memory = 1 - draw.log_uniform(0.06, 0.9) / year**0.7
    bending = draw.chance(0.45) * draw.log_uniform(0.008, 0.1) / year**0.9
    slope = drift + bending * autoregress(_shocks(draw), memory)
    walk = draw.chance(0.8) * draw.log_uniform(0.012, 0.2) / year**0.35 * _shocks(draw) * _spells(draw, 0.9)
    shifts = draw.chance(0.3) * draw.rare(draw.log_uniform(0.3, 4) / draw.steps) * draw.log_uniform(0.04, 0.5)
    pull = 1 - np.where(draw.chance(0.5), np.minimum(draw.log_uniform(0.1, 1) / year**0.75, 0.5), 0.01 / year)
    walk = autoregress(walk * (time > 0), pull) / np.sqrt(1 - pull**2)  # which may be drawn back to the trend
    level = np.cumsum(slope + roughness * shifts, axis=1) + roughness * walk
    # A crisis comes within a few steps, and the recovery takes many.
    crises = np.abs(draw.rare(draw.log_uniform(0.5, 3) / draw.steps)) * draw.log_uniform(0.1, 1.5)
    recovery, onset = 1 - 1 / draw.log_uniform(4, 200), draw.uniform(0, 0.6)
    crises = autoregress(autoregress(crises, recovery), onset) / np.sqrt(1 - recovery**2)
    level += draw.chance(0.08) * draw.sign(0.25) * crises * np.sqrt((1 - onset) / (1 + onset))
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
    slow_memory = 1 - 1 / (draw.log_uniform(1.5, 20) * (short + 2))
    slow = autoregress(
        autoregress(draw.normal(), slow_memory), draw.chance(0.3 * fast_sampling) * slow_memory
    )
    slow /= slow.std(axis=1, keepdims=True)
    size = draw.log_uniform(0.01, 0.2)
    noise = white * np.where(draw.chance(0.6 * (fast_sampling - 0.7)), 0.1, 1)
    noise += draw.chance(0.35 + 0.4 * fast_sampling) * size * quick
    noise *= _spells(draw, 0.6)
    return noise + draw.chance(0.2 + 0.4 * fast_sampling) * size * draw.log_uniform(0.3, 2) * slow


def _events(draw: Draws, short: int) -> Array:
    """Returns outliers, and bursts that die away, such as promotions and news."""
    outliers = draw.chance(0.35) * draw.rare(draw.log_uniform(0.003, 0.05)) * draw.log_uniform(0.05, 0.6)
    bursts = np.abs(draw.rare(draw.log_uniform(0.003, 0.25))) * draw.log_uniform(0.08, 0.9) * draw.sign(0.8)
    lasting = draw.chance(0.6) * (1 - 1 / draw.log_uniform(1.1, 3 + short / 2))
    return outliers + draw.chance(0.2) * autoregress(bursts, lasting) / np.sqrt(1 - lasting**2)


def _promotions(draw: Draws) -> Array:
    """Returns frequent, large lifts, each with a dip after it."""
    lifts = np.abs(draw.rare(draw.log_uniform(0.04, 0.4))) * draw.log_uniform(0.3, 1.5)
    return draw.chance(0.05) * (lifts - draw.uniform(-0.3, 0.2) * np.roll(lifts, 1, axis=1))


def _steady(draw: Draws, short: int, long: int) -> Array:
    """Returns a straight or exponential trend, fixed seasons and white noise, as in a textbook."""
    rise = draw.chance(0.9) * draw.log_uniform(0.1, 4) * draw.sign(0.7)
    trend = rise * (np.arange(draw.steps) / draw.steps - (rise < 0))
    rest = fixed_seasons(draw, short, long) + draw.chance(0.9) * draw.log_uniform(0.002, 0.15) * draw.normal()
    return np.where(draw.chance(0.4), np.exp(trend + rest), draw.uniform(0, 1.5) + trend + rest)


def _prices(draw: Draws) -> Array:
    """Returns a random walk with calm and wild spells, which may move at every step or seldom."""
    moves = np.where(draw.chance(0.75), _shocks(draw), draw.rare(draw.log_uniform(0.02, 0.3)))
    return np.exp(np.cumsum(moves * _spells(draw, 0.6), axis=1) * draw.log_uniform(0.002, 0.03))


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
        draw.chance(0.04) & season.any(axis=1, keepdims=True), daylight * np.exp(total - season), values
    )
    spread = values.std(axis=1, keepdims=True) + 1e-9
    ceiling = values.mean(axis=1, keepdims=True) + spread * draw.uniform(0.3, 1.5)
    values = np.where(draw.chance(0.02), np.minimum(values, ceiling), values)
    tick = spread * draw.log_uniform(0.1, 1.5)
    values = np.where(draw.chance(0.04), np.round(values / tick) * tick, values)
    counted = draw.chance(0.2).ravel()
    values[counted] = _counts(Draws(draw.rng, int(counted.sum()), draw.steps), np.exp(total[counted]))
    return values


def _counts(draw: Draws, rate: Array) -> Array:
    """Returns counts, which may be overdispersed, or come as a few orders of several units."""
    orders = draw.chance(0.45 if draw.steps < 400 else 0.25)
    # Demand for a slow mover comes and goes, and more often fades or ends than grows.
    interest = autoregress(draw.normal(), 1 - 1 / draw.log_uniform(4, 80)) * draw.uniform(0, 0.7)
    age = np.arange(draw.steps) / draw.steps
    life = np.exp(interest - draw.chance(0.5) * draw.uniform(0, 2) * (age - 0.5))
    life *= ~draw.chance(0.15) | (age < draw.uniform(0.4, 1))
    rate = np.where(
        orders, np.sqrt(rate) * life * draw.log_uniform(0.05, 1.5), rate * draw.log_uniform(0.4, 1000)
    )
    counts = draw.rng.poisson(rate)
    lumpiness = draw.rng.exponential(size=counts.shape) ** draw.uniform(0, 1)
    extra = draw.rng.poisson(counts * draw.log_uniform(0.1, 10) * lumpiness)
    return (counts + orders * draw.chance(0.75) * extra).astype(np.float64)


def _with_faults(draw: Draws, values: Array) -> Array:
    """Adds scattered gaps, and an outage that is recorded as a gap, as zeros, or as the last value."""
    scattered = draw.chance(0.08) & (draw.rng.random(values.shape) < draw.log_uniform(0.005, 0.5))
    start = (draw.uniform(0, 1) * draw.steps).astype(int)
    since = np.arange(draw.steps) - start
    outage = draw.chance(0.1) & (since >= 0) & (since < draw.log_uniform(0.005, 0.3) * draw.steps)
    stuck = np.take_along_axis(values, start, axis=1) * draw.chance(0.5)
    recorded = np.where(draw.chance(0.6), np.nan, stuck)
    return np.where(scattered, np.nan, np.where(outage, recorded, values))
