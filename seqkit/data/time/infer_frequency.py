"""Inferring the frequency of series from their times.

Throughout, `times` is sorted within each series, and `first` marks the row at which each one starts.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.data.time import frequency
from seqkit.data.time.frequency import DAY, HOUR, MINUTE, SECOND, WEEK, MonthDay, Spacing, Unit, positions
from seqkit.data.time.patterns import MonthlyPattern, WeeklyPattern, day_of_month, month_bounds
from seqkit.data.time.zones import in_zone, local_zone, zone_of

MAX_SAMPLE = 100_000  # gaps


def infer_frequency(
    times: pl.Series, first: Array, sparse: bool = False, opening_hours: bool = True
) -> Spacing:
    """Return the first grid that fits the times, or else an uneven spacing.

    With `sparse`, a grid counts however few of its times have a row. Without `opening_hours`, nights
    with no rows make the spacing uneven.
    """
    dated, gaps = times.dtype.is_temporal(), _gaps(times, first)
    if not len(gaps):
        return Spacing(even=True, unit="wall" if dated else "number", size=DAY if dated else 1)
    if opening_hours and dated and (rounding := _infer_rounding(times, first, gaps)):
        rounded = infer_frequency(frequency.round_times(times, rounding), first, sparse)
        if rounded.week:
            return rounded.model_copy(update={"rounding": rounding})
    zone = _infer_zone(times, first, gaps) if dated else None
    local = in_zone(times, zone) if zone else times
    for grid in _candidate_grids(local, first, gaps):
        if (opening_hours or not grid.week or grid.size == DAY) and _fits(grid, local, first, sparse):
            spacing = grid.model_copy(update={"zone": zone})
            break
    else:
        median = np.quantile(gaps, 0.5, method="lower").item()
        spacing = Spacing(even=False, unit="instant" if dated else "number", size=median)
    _, quantiles = frequency.gap_quantiles(times, first)
    steady = quantiles[frequency.is_steady(quantiles)]
    if len(steady) <= (0 if spacing.even else len(quantiles) / 2):
        return spacing
    typical = steady[:, 2] if spacing.even else steady  # uneven times have jitter to allow for
    return spacing.model_copy(update={"steady_gaps": (float(typical.min()), float(typical.max()))})


def add_series_patterns(spacing: Spacing, times: pl.Series, first: Array, names: pl.Series) -> Spacing:
    """Add a weekly pattern for each series that has its own closures. `names` has each series' id."""
    size = spacing.size
    if not spacing.even or spacing.unit not in ("instant", "wall") or size < SECOND or DAY % size:
        return spacing
    starts = np.flatnonzero(first)
    holes = np.add.reduceat(spacing.elapsed(times, first) > 1, starts, dtype=np.int64)
    if spacing.month or len(starts) == 1 or holes.max() < 2:
        return spacing
    series = np.split(positions(spacing.local_times(times), "wall") // size, starts[1:])
    weeks = {
        names[at]: WeeklyPattern.infer(series[at], int(DAY // size), len(series))
        for at in np.flatnonzero(holes >= 2).tolist()
    }
    shared = len(spacing.week.slots) if spacing.week else WEEK // size
    own_weeks = {name: week for name, week in weeks.items() if week and len(week.slots) < shared}
    return spacing.model_copy(update={"own_weeks": own_weeks})


def add_inferred_zone(spacing: Spacing, times: pl.Series, first: Array) -> Spacing:
    """Add the zone whose daylight saving time new rows show, where training was too short to show it."""
    if spacing.zone or spacing.pattern or spacing.unit not in ("wall", "month") or spacing.step < DAY:
        return spacing
    return spacing.model_copy(update={"zone": _infer_zone(times, first, _gaps(times, first))})


def _gaps(times: pl.Series, first: Array, unit: Unit = "instant") -> Array:
    """Return the gaps between distinct times within each series."""
    gaps = np.diff(positions(times, unit))
    return np.asarray(gaps[~first[1:] & (gaps > 0)])


def _candidate_grids(times: pl.Series, first: Array, gaps: Array) -> Iterator[Spacing]:
    """Yield the grids that the times might lie on, calendar frequencies before fixed durations."""
    if times.dtype.is_float():
        yield Spacing(even=True, unit="number", size=_float_step(gaps), origin=times[0])
        return
    shortest = gaps.min().item()
    if not times.dtype.is_temporal():
        yield Spacing(even=True, unit="number", size=shortest)
        return
    units: list[Unit] = ["instant", "wall"] if zone_of(times) else ["wall"]
    if shortest >= DAY - HOUR and not (_gaps(times, first, "wall") % DAY).any():
        dates = frequency.to_dates(times)
        if shortest >= 24 * DAY and (day := _infer_month_day(dates, first)):
            months = _gaps(times, first, "month")
            yield Spacing(even=True, unit="month", size=months.min().item() if len(months) else 1, day=day)
        if shortest < gaps.max() and (month := MonthlyPattern.infer(dates[-MAX_SAMPLE:].astype(np.int64))):
            yield Spacing(even=True, unit="wall", size=DAY, month=month)
        units = ["wall"]
    if shortest < min(gaps.max(), WEEK - HOUR):
        size = int(np.gcd.reduce(_gaps(times[-MAX_SAMPLE:], first[-MAX_SAMPLE:], "wall"), initial=DAY))
        week = WeeklyPattern.infer(positions(times, "wall") // size, DAY // size) if size >= SECOND else None
        if week and (size == DAY or np.ptp(week.gaps)):  # open at all hours is not a pattern
            yield Spacing(even=True, unit="wall", size=size, week=week)
    for unit in units:
        if len(gaps := _gaps(times, first, unit)):
            yield Spacing(even=True, unit=unit, size=gaps.min().item())


def _fits(grid: Spacing, times: pl.Series, first: Array, may_be_sparse: bool) -> bool:
    """Return whether the times lie on the grid and fill most of it."""
    within = ~first[1:]
    gaps = np.diff(positions(times, grid.unit))[within]
    if times.dtype.is_float():
        if not gaps.max() < grid.size * 2**40:
            return False
        steps = np.diff(grid.ticks(times))[within]
        off_grid = np.abs(gaps / grid.size - steps) > 0.02  # leaves room for times that were rounded
    elif (gaps == grid.size).all():  # the usual case, without a division
        return len(gaps) > 0
    else:
        steps, off_grid = np.divmod(gaps, grid.size)
    if grid.pattern:
        slots, steps = steps, np.diff(grid.ticks(times))[within]
        if not (slots > steps).any() or grid.off_pattern(times).mean() > 1 / 3:
            return False  # no series spans a closure, or too many rows ignore them
    if may_be_sparse:
        return not off_grid.any()
    moves = np.count_nonzero(steps)
    sparse = 2 * (moves + 1) <= steps.sum() + 1 or 2 * np.count_nonzero(steps == 1) < moves
    if off_grid.any() or not moves or sparse:
        return False
    if grid.unit in ("instant", "wall") and grid.size < DAY and steps.max() > 1:
        overnight = steps[np.diff(positions(times, "wall") // DAY)[within] > 0]
        return len(overnight) < 2 or bool(overnight.min() <= 1)  # irregular hours break off nightly
    return True


def _infer_rounding(times: pl.Series, first: Array, gaps: Array) -> int:
    """Return the shortest round interval that the times miss by varying seconds, and that merges no rows."""
    recent = positions(times[-MAX_SAMPLE:])
    for length in (MINUTE, 5 * MINUTE, 15 * MINUTE) if np.ptp(recent % MINUTE) else ():
        error = np.quantile(np.abs((recent + length // 2) % length - length // 2), 0.99)
        if error <= length / 4 and len(_gaps(frequency.round_times(times, length), first)) == len(gaps):
            return length
    return 0


def _infer_zone(times: pl.Series, first: Array, gaps: Array) -> str | None:
    """Return the zone in which the rows resume at a fixed time of day, unless they do so as written."""
    if times.dtype == pl.Date or gaps.max(initial=0) <= 2 * HOUR or gaps.min() == gaps.max():
        return None
    typical = int(np.median(gaps[-MAX_SAMPLE:]))
    period = typical if typical > 2 * HOUR and DAY % typical == 0 else DAY  # shifts begin several times a day
    if not (gaps % period).any():
        return None
    breaks = np.diff(positions(times)) >= min(period, 6 * HOUR)
    resumed = times.gather(np.flatnonzero(breaks & ~first[1:])[-MAX_SAMPLE:] + 1).unique()
    return local_zone(resumed, period // MINUTE) if len(resumed) else None


def _infer_month_day(dates: Array, first: Array) -> MonthDay | None:
    """Return the day of the month that every series keeps to, as `Spacing.day` stores it."""
    for day in (31, 30, 29, 28):
        if not np.diff(day_of_month(dates, day))[~first[1:]].any():
            return day
    start, end = month_bounds(dates)
    for which in ("first weekday", "last weekday"):
        distance = np.abs((dates - frequency.weekday_at(start, end, which)).astype(np.int64))
        if distance.max() <= 4 and np.median(distance) == 0:  # a holiday moves a few
            return which
    return None


def _float_step(gaps: Array) -> float:
    """Return the shortest gap, averaged to undo rounding, in as few digits as the times' span allows."""
    single = gaps[gaps <= 1.5 * gaps.min()]
    mean, uncertainty = single.mean(), np.ptp(single) / len(single)
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 18))
    return next((size for size in rounded if abs(size - mean) <= uncertainty + 1e-12 * mean), float(mean))
