"""The seasons of synthetic series, on a log scale."""

import numpy as np

from seqkit.pretrained.forecaster.draws import Array, Draws, autoregress
from seqkit.pretrained.forecaster.plan import YEARS


def seasonal(draw: Draws, short: int, long: int, irregularity: Array) -> Array:
    """Returns (count, steps). A calendar only suggests a season, so some series have none."""
    if short == 1:
        return np.zeros((draw.count, draw.steps))
    if long and long <= 7 * short:
        season = _days_and_weeks(draw, short, long // short, irregularity)
    else:
        season = draw.chance(0.8) * draw.log_uniform(0.02, 0.6) * _evolving(draw, short)
        if long:
            slow = _evolving(draw, long)
            season *= np.exp(draw.chance(0.3) * draw.uniform(-0.3, 0.6) * np.tanh(slow))  # as in high season
            season += draw.chance(0.7) * draw.log_uniform(0.02, 0.5) * slow
            season += draw.chance(0.4) * _holidays(draw, long)
    # Habits break, and clocks are changed.
    since_break = np.arange(draw.steps) > draw.uniform(0, 1) * draw.steps
    shifted = np.roll(season, draw.rng.integers(1, short // 4 + 2), axis=1)
    changed = np.where(draw.chance(0.5), shifted, season * draw.log_uniform(0.3, 2))
    return np.where(draw.chance(0.07) & since_break, changed, season)


def fixed_seasons(draw: Draws, short: int, long: int) -> Array:
    season = np.zeros((draw.count, draw.steps))
    for period in (period for period in (short, long) if period > 1):
        phase = (np.arange(draw.steps) * period / YEARS.get(period, period)).astype(int) % period
        shape = _shape(draw, period, _smoothness(draw, period) + 2 * draw.chance(0.5))
        season += draw.chance(0.75) * draw.log_uniform(0.02, 0.4) * shape[:, phase]
    return season


def _shape(draw: Draws, period: int, smoothness: Array) -> Array:
    """Returns (count, period) with a spread of 1: waves, with perhaps a plateau, or peaks like December's."""
    harmonics = np.arange(1, period // 2 + 1)
    spectrum = (draw.normal(len(harmonics)) + 1j * draw.normal(len(harmonics))) / harmonics**smoothness
    shape = _standard(np.fft.irfft(np.pad(spectrum, ((0, 0), (1, 0))), period))
    shape = np.where(draw.chance(0.2), np.tanh(2.5 * shape + draw.normal(1)), shape)
    for _ in range(2):
        distance = (np.arange(period) - draw.uniform(0, period) + period / 2) % period - period / 2
        peak = np.exp(-((distance / draw.log_uniform(0.5, 1 + period / 16)) ** 2))
        shape += draw.chance(0.25) * draw.log_uniform(1, 6) * draw.sign(0.7) * peak
    return _standard(shape)


def _standard(shape: Array) -> Array:
    return (shape - shape.mean(axis=1, keepdims=True)) / (shape.std(axis=1, keepdims=True) + 1e-9)


def _smoothness(draw: Draws, period: int) -> Array:
    """Returns the power by which harmonics fade. Many steps to a cycle make for smooth shapes."""
    return draw.uniform(0, 2) if period < 20 else draw.uniform(0.7, 2.6)


def _evolving(draw: Draws, period: int) -> Array:
    """Returns a season whose shape and size may change slowly."""
    length = YEARS.get(period, period)
    cycle, phase = np.divmod(np.arange(draw.steps) + draw.rng.integers(period), length)
    cycles, smoothness = int(cycle[-1]) + 1, _smoothness(draw, period)
    # Each phase wanders for itself, as in Holt and Winters's model, and its neighbours go along.
    harmonics = np.arange(period // 2 + 1)
    spectra = np.fft.rfft(draw.rng.standard_normal((draw.count, cycles, period)))
    fading = (harmonics > 0) / np.maximum(harmonics, 1) ** (smoothness * draw.uniform(0.3, 1))
    moves = np.fft.irfft(spectra * fading[:, None], period)
    moves /= moves.std(axis=(1, 2), keepdims=True) + 1e-9
    pace = draw.chance(0.85) * draw.log_uniform(0.035, 0.4) * (0.6 if period == 7 else 1)
    memory = np.repeat(1 - draw.log_uniform(0.005, 0.2), period, axis=0)
    walks = autoregress(moves.transpose(0, 2, 1).reshape(-1, cycles), memory) / np.sqrt(1 - memory**2)
    shapes = _shape(draw, period, smoothness)[:, :, None] + pace[:, None] * walks.reshape(-1, period, cycles)
    season = shapes[:, (phase * period / length).astype(int), cycle.astype(int)]
    size = autoregress(draw.normal(), 1 - 1 / (period * draw.log_uniform(1, 30)))
    return _standard(season) * np.exp(draw.chance(0.4) * draw.uniform(0.05, 0.4) * size)


def _holidays(draw: Draws, year: int) -> Array:
    """Returns the effects of a few dates in each year."""
    effects = (draw.rng.random((draw.count, year)) < draw.log_uniform(0.004, 0.03)) * draw.normal(year)
    effects = np.abs(effects) * draw.sign(0.4) + 0.3 * effects
    # The weeks around one of them have a rush before it and a lull after.
    days = (np.arange(year) - draw.uniform(0, year) + year / 2) % year - year / 2
    width = draw.log_uniform(0.01, 0.06) * year
    effects += (
        draw.chance(0.5) * np.exp(-np.abs(days) / width) * np.where(days < 0, draw.uniform(-0.5, 1.5), -1)
    )
    day = (np.arange(draw.steps) % YEARS.get(year, year)).astype(int) % year
    return effects[:, day] * draw.log_uniform(0.1, 1)


def _days_and_weeks(draw: Draws, day: int, days_in_week: int, irregularity: Array) -> Array:
    """Returns a daily shape that differs at weekends and on holidays, and from one weekday to the next."""
    time = np.arange(draw.steps) + draw.rng.integers(day * days_in_week)
    smoothness, phase = _smoothness(draw, day), time % day
    usual = _shape(draw, day, smoothness)
    # One day gives way to the next at night, when little happens.
    night = usual.argmin(axis=1)[:, None]
    days = (time + day - night) // day
    weekday, count = days % days_in_week, int(days.max()) + 1
    activity = (usual - usual.min(axis=1, keepdims=True))[:, phase] / 1.5
    activity = np.where(draw.chance(0.7), activity, 1)

    def by_day(values: Array) -> Array:
        return np.take_along_axis(values, days, axis=1)

    holiday = draw.chance(0.5) & (draw.rng.random((draw.count, count)) < 0.02)
    last_day = (weekday == days_in_week - 1) | by_day(holiday)
    resting = np.where(last_day, 1, (weekday == days_in_week - 2) * np.minimum(draw.uniform(0.2, 1.6), 1))
    weekend = draw.log_uniform(0.1, 1) * _shape(draw, day, smoothness)[:, phase] + draw.normal(1) * 0.6 - 0.5
    each_day = draw.normal(days_in_week)[:, np.arange(count) % days_in_week]
    each_day = by_day(each_day) * (1 + _shape(draw, day, smoothness)[:, phase]) * draw.log_uniform(0.02, 0.3)
    weather = by_day(autoregress(draw.normal(count), draw.uniform(0.2, 0.95))) * draw.log_uniform(0.03, 0.5)
    daily = usual[:, phase] + draw.chance(0.7) * irregularity * draw.uniform(0, 1) * _evolving(draw, day)
    weekly = draw.chance(0.7) * (resting * weekend + each_day)
    season = daily + activity * (weekly + draw.chance(0.7) * irregularity * weather)
    return draw.chance(0.93) * draw.log_uniform(0.05, 1.3) * season
