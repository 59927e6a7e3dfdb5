"""Finding the cycles of series that have no calendar."""

import numpy as np

from seqkit.data.spans import Array

LONGEST = 400  # steps
RECENT = 4096  # steps of each series that are looked at


def find_seasons(series: list[Array]) -> list[int]:
    """Up to two cycle lengths, shortest first, from the autocorrelation of the series' changes."""
    usable = [np.nan_to_num(np.diff(values[-RECENT:])) for values in series if len(values) >= 12]
    usable = [changes - changes.mean() for changes in usable if changes.std() > 0]
    if not usable:
        return []
    lags = min(int(np.median([len(changes) for changes in usable])) // 3, LONGEST) + 2
    correlation = np.mean([_autocorrelation(changes, lags) for changes in usable], axis=0)
    noise = 4 / np.sqrt(sum(len(changes) for changes in usable))
    lag = np.arange(2, lags - 1)
    trough = np.minimum.accumulate(correlation)[lag]  # a smooth series is like itself at every short lag
    is_peak = (correlation[lag] > correlation[lag - 1]) & (correlation[lag] >= correlation[lag + 1])
    peaks = lag[is_peak & (correlation[lag] > max(noise, 0.15)) & (trough < correlation[lag] - 0.1)]
    if not len(peaks):
        return _cycle_in_levels(series, lags)
    best = int(peaks[np.argmax(correlation[peaks])])
    # Every multiple of a cycle is a peak too. It is a cycle of its own only if it stands above the first.
    shortest = next(
        int(peak) for peak in peaks if best % peak == 0 and correlation[peak] > 0.6 * correlation[best]
    )
    return [shortest, best] if correlation[best] > correlation[shortest] + 0.02 else [shortest]


def _cycle_in_levels(series: list[Array], lags: int) -> list[int]:
    """A slow cycle under noise does not show in the changes, but swings the values themselves."""
    curves = []
    for values in (values[-RECENT:] for values in series if len(values) >= 12):
        steps = np.flatnonzero(~np.isnan(values))
        if len(steps) >= 12:
            trend = np.polyval(np.polyfit(steps, values[steps], 1), np.arange(len(values)))
            curves.append(_autocorrelation(np.nan_to_num(values - trend), lags))
    correlation = np.mean(curves, axis=0) if curves else np.zeros(lags)
    negative = np.flatnonzero(correlation < -0.3)
    if not len(negative):
        return []
    after = correlation[negative[0] : 4 * negative[0] + 2]
    return [int(negative[0] + np.argmax(after))] if after.max() > 0.5 else []


def _autocorrelation(centred: Array, lags: int) -> Array:
    size = len(centred) + lags
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, size)) ** 2, size)[:lags]
    unbiased: Array = covariance / np.maximum(len(centred) - np.arange(lags), len(centred) / 2)
    return unbiased / max(unbiased[0], 1e-300)
