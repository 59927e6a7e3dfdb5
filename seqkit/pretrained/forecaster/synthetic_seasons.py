"""The seasons of synthetic series, on a log scale."""

import numpy as np

from seqkit.pretrained.forecaster.draws import Array, Draws, autoregress
from seqkit.pretrained.forecaster.plan import YEARS


def seasonal(draw: Draws, short: int, long: int) -> Array:
    """Returns (count, steps). A calendar only suggests a season, so some series have none."""
    if short == 1:
        return np.zeros((draw.count, draw.steps))
    if long and long <= 7 * short:
        return _days_and_weeks(draw, short, long // short)
    season = draw.chance(0.8) * draw.log_uniform(0.015, 0.6) * _evolving(draw, short)
    if long:
        season += draw.chance(0.7) * draw.log_uniform(0.02, 0.5) * _evolving(draw, long)
        season += draw.chance(0.4) * _holidays(draw, long)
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
    return np.asarray((shape - shape.mean(axis=1, keepdims=True)) / (shape.std(axis=1, keepdims=True) + 1e-9))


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
    pace = draw.chance(0.75) * draw.log_uniform(0.02, 0.35) * (0.4 if period == 7 else 1)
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
    day = (np.arange(draw.steps) % YEARS.get(year, year)).astype(int) % year
    return np.asarray(effects[:, day] * draw.log_uniform(0.1, 1))


def _days_and_weeks(draw: Draws, day: int, days_in_week: int) -> Array:
    """Returns a daily shape that differs at weekends and on holidays, and from one weekday to the next."""
    days, phase = np.divmod(np.arange(draw.steps) + draw.rng.integers(day * days_in_week), day)
    weekday, smoothness = days % days_in_week, _smoothness(draw, day)
    holiday = draw.chance(0.6) & (draw.rng.random((draw.count, days[-1] + 1)) < 0.025)
    days_off = np.where(draw.chance(0.8), 2, 1)
    resting = ((weekday >= days_in_week - days_off) | holiday[:, days]).astype(float)
    daily = _evolving(draw, day) * draw.uniform(0, 1)
    usual = _shape(draw, day, smoothness)[:, phase]
    daily = _standard(usual + daily * draw.chance(0.7))
    weekend = (
        draw.log_uniform(0.1, 1) * _shape(draw, day, smoothness)[:, phase] - draw.uniform(0, 0.7) * daily
    )
    weekend += draw.normal(1) * 0.6 - 0.4
    by_day = draw.normal(days_in_week)[:, weekday] * (1 + _shape(draw, day, smoothness)[:, phase])
    weekly = resting * weekend + draw.log_uniform(0.02, 0.3) * by_day
    # A day's swing depends on its weather.
    weather = autoregress(draw.normal(days[-1] + 1), draw.uniform(0, 0.9))[:, days]
    daily *= np.exp(draw.chance(0.6) * draw.log_uniform(0.03, 0.5) * weather)
    return draw.chance(0.92) * draw.log_uniform(0.04, 1.2) * (daily + draw.chance(0.65) * weekly)
