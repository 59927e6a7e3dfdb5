"""Detecting seasonality in series that have no calendar."""

import numpy as np

from seqkit.data.spans import Array

MAX_PERIOD = 400  # steps
MAX_RECENT = 4096  # steps of each series that are examined
MAX_STEPS = 20_000  # of all series together
MIN_CYCLES = 4
MIN_Z_SCORE = 3.5  # standard errors, so that any of several hundred lengths seldom passes by chance
MIN_SHARE = 0.1  # of the variance within a cycle, for a pattern to be worth a longer window


def find_seasons(series: list[Array]) -> list[int]:
    """Return up to two seasonal periods, the second a multiple of the first."""
    usable = [_standardize(values[-MAX_RECENT:]) for values in series if _varies(values[-MAX_RECENT:])]
    if not usable:
        return []
    typical = int(np.median([len(values) for values in usable]))
    usable = [values for values in usable if len(values) >= typical]
    usable = usable[:: -(-len(usable) * typical // MAX_STEPS)]  # from all over, as neighbours are alike
    max_period = min(typical // MIN_CYCLES, MAX_PERIOD)
    first = _best_period(usable, range(2, max_period + 1))
    if not first:
        return []
    residuals = [values - np.resize(_detrended(values, first).mean(axis=0), len(values)) for values in usable]
    second = _best_period(residuals, range(2 * first, max_period + 1, first))
    return [first, second] if second else [first]


def _varies(values: Array) -> bool:
    return bool(np.count_nonzero(~np.isnan(values)) >= 12 and np.nanmin(values) < np.nanmax(values))


def _standardize(values: Array) -> Array:
    steps = np.flatnonzero(~np.isnan(values))
    filled: Array = np.interp(np.arange(len(values)), steps, values[steps])
    return np.asarray((filled - np.mean(filled)) / max(float(np.std(filled)), 1e-300))


def _best_period(series: list[Array], periods: range) -> int | None:
    """Return the period with the highest F-ratio. Its multiples fit as well, but have lower ratios."""
    ratios = {period: _f_ratio(series, period) for period in periods}
    return max((period for period in periods if ratios[period]), key=ratios.__getitem__, default=None)


def _f_ratio(series: list[Array], period: int) -> float:
    """Return the F-ratio of the variance between phases to that within, or 0 if it is not significant."""
    tables = [_detrended(values, period) for values in series]
    pattern = np.mean([table.mean(axis=0).var() for table in tables])
    residuals = np.concatenate([(table - table.mean(axis=0)).ravel() for table in tables])
    noise = residuals.var() + 1e-9  # rounding errors have patterns too
    if pattern <= MIN_SHARE * (pattern + noise):
        return 0
    repeats = len(residuals) / len(tables) / period - 1
    # Autocorrelated steps, as in a random walk, have fewer degrees of freedom. So have related series.
    autocorrelation = abs(np.mean(residuals[1:] * residuals[:-1])) / noise
    freedom = max((period - 1) * (1 - autocorrelation) / (1 + autocorrelation), 1) * np.sqrt(len(tables))
    ratio = float(repeats * pattern / noise)
    return ratio if np.log(ratio) > MIN_Z_SCORE * np.sqrt(2 / freedom * (1 + 1 / repeats)) else 0


def _detrended(values: Array, period: int) -> Array:
    """Return (cycles, phases) of the values, detrended by their moving average."""
    sums = np.concatenate([[0], np.cumsum(values)])
    average = (sums[period:] - sums[:-period]) / period
    deviations = values[period // 2 :][: len(average)] - average
    table: Array = deviations[: len(deviations) // period * period].reshape(-1, period)
    return np.roll(table, period // 2, axis=1)  # so that phase 0 is the first value's
