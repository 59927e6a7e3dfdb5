"""Finding the cycles of series that have no calendar."""

import numpy as np

from seqkit.data.spans import Array

LONGEST = 400  # steps
RECENT = 4096  # steps of each series that are looked at
MAX_STEPS = 20_000  # of all series together
MIN_CYCLES = 4
SURE = 3.5  # standard errors, so that any of several hundred lengths seldom passes by chance
MIN_SHARE = 0.1  # of the movement within a cycle, for a pattern to be worth a longer window


def find_seasons(series: list[Array]) -> list[int]:
    """Up to two cycle lengths, the second a multiple of the first."""
    usable = [_standardised(values[-RECENT:]) for values in series if _moves(values[-RECENT:])]
    if not usable:
        return []
    typical = int(np.median([len(values) for values in usable]))
    usable = [values for values in usable if len(values) >= typical]
    usable = usable[:: -(-len(usable) * typical // MAX_STEPS)]  # from all over, as neighbours are alike
    longest = min(typical // MIN_CYCLES, LONGEST)
    first = _clearest(usable, range(2, longest + 1))
    if not first:
        return []
    rest = [values - np.resize(_cycles(values, first).mean(axis=0), len(values)) for values in usable]
    second = _clearest(rest, range(2 * first, longest + 1, first))
    return [first, second] if second else [first]


def _moves(values: Array) -> bool:
    return bool(np.count_nonzero(~np.isnan(values)) >= 12 and np.nanmin(values) < np.nanmax(values))


def _standardised(values: Array) -> Array:
    steps = np.flatnonzero(~np.isnan(values))
    whole: Array = np.interp(np.arange(len(values)), steps, values[steps])
    return np.asarray((whole - np.mean(whole)) / max(float(np.std(whole)), 1e-300))


def _clearest(series: list[Array], lengths: range) -> int | None:
    """A multiple of a cycle fits as well as the cycle, but with more phases, and so has a lower ratio."""
    ratios = {length: _f_ratio(series, length) for length in lengths}
    return max((length for length in lengths if ratios[length]), key=ratios.__getitem__, default=None)


def _f_ratio(series: list[Array], length: int) -> float:
    """How much more the phases differ than chance would make them, or 0 if that may be chance."""
    tables = [_cycles(values, length) for values in series]
    pattern = np.mean([table.mean(axis=0).var() for table in tables])
    rest = np.concatenate([(table - table.mean(axis=0)).ravel() for table in tables])
    noise = rest.var() + 1e-9  # rounding errors have patterns too
    if pattern <= MIN_SHARE * (pattern + noise):
        return 0
    repeats = len(rest) / len(tables) / length - 1
    # Neighbouring steps that move together, as a random walk's do, are fewer witnesses. So are sister series.
    alike = abs(np.mean(rest[1:] * rest[:-1])) / noise
    witnesses = max((length - 1) * (1 - alike) / (1 + alike), 1) * np.sqrt(len(tables))
    ratio = float(repeats * pattern / noise)
    return ratio if np.log(ratio) > SURE * np.sqrt(2 / witnesses * (1 + 1 / repeats)) else 0


def _cycles(values: Array, length: int) -> Array:
    """(cycles, phases) of the values less their moving average, which takes the trend away."""
    sums = np.concatenate([[0], np.cumsum(values)])
    average = (sums[length:] - sums[:-length]) / length
    swings = values[length // 2 :][: len(average)] - average
    table: Array = swings[: len(swings) // length * length].reshape(-1, length)
    return np.roll(table, length // 2, axis=1)  # so that phase 0 is the first value's
