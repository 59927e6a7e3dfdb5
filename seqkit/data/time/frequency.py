"""The frequency of a series: which rows are absent, and which times come next."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, model_validator

from seqkit.data.sorting import as_numbers
from seqkit.data.spans import Array
from seqkit.data.time.monthly import MonthlyPattern
from seqkit.data.time.weekly import WEEKDAYS, WeeklyPattern
from seqkit.data.time.zones import in_zone, local_zone, localize, wall_clock, zone_of

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 30.44 * DAY
MIN_RATE_GAPS = 5  # to tell a sampling rate from a few absent rows
MAX_RATE_GAPS = 15  # sampled from each series
MAX_JITTER = 1.5  # the ratio of a steady series' upper quartile of gaps to its lower
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
MAX_SAMPLE = 100_000  # gaps

# "instant" and "wall" both count microseconds, and differ only when the clocks change.
Unit = Literal["number", "instant", "wall", "month"]

_LENGTHS = {
    **{"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE},
    **{"second": SECOND, "millisecond": 1000, "microsecond": 1},
}


class Spacing(BaseModel):
    """A frequency: one step is `size` units. Where times are irregular, that is the median gap."""

    model_config = ConfigDict(frozen=True)

    even: bool
    unit: Unit
    size: int | float
    origin: float = 0  # a time on the grid, where times are floats
    day: int | Literal["first weekday", "last weekday"] = 31  # the day that a month's end stands for
    week: WeeklyPattern | None = None  # a step is then one open slot, and a slot is `size` long
    month: MonthlyPattern | None = None  # likewise, with slots of a day
    own_weeks: dict[str, WeeklyPattern] = {}  # by id, of the series that are closed while others have rows
    zone: str | None = None  # the zone that the steps follow, where the times are written in another
    rounding: int = 0  # times are rounded to this first, since they are stamped some seconds off the pattern
    steady_gaps: tuple[float, float] | None = None  # their range over training's steady series

    @model_validator(mode="before")
    @classmethod
    def _migrate_weekdays(cls, fields: Any) -> Any:
        """Convert the unit "weekday" of older runs to a weekly pattern."""
        if isinstance(fields, dict) and fields.get("unit") == "weekday":
            return fields | {"unit": "wall", "size": DAY, "week": WEEKDAYS}
        return fields

    @classmethod
    def infer(cls, times: pl.Series, first: Array, sparse: bool = False, opening_hours: bool = True) -> Self:
        """Infer the frequency of `times`, which are sorted within series that start where `first` is set.

        With `sparse`, a grid counts however few of its times have a row. Without `opening_hours`, nights
        with no rows make the spacing uneven.
        """
        plain_unit: Unit = "instant" if times.dtype.is_temporal() else "number"
        gaps = _gaps(_positions(times, plain_unit), first)
        if not len(gaps):
            return (
                cls(even=True, unit=plain_unit, size=1)
                if plain_unit == "number"
                else cls(even=True, unit="wall", size=DAY)
            )
        if opening_hours and plain_unit == "instant" and (rounding := _infer_rounding(times, first)):
            rounded_spacing = cls.infer(_rounded(times, rounding), first, sparse)
            if rounded_spacing.week:
                return rounded_spacing.model_copy(update={"rounding": rounding})
        zone = infer_zone(times, first, gaps) if plain_unit == "instant" else None
        local = in_zone(times, zone) if zone else times
        for grid in cls._candidate_grids(local, first, gaps):
            if (opening_hours or not grid.week or grid.size == DAY) and grid._fits(local, first, sparse):
                spacing = grid.model_copy(update={"zone": zone})
                break
        else:
            spacing = cls(even=False, unit=plain_unit, size=np.quantile(gaps, 0.5, method="lower").item())
        _, quantiles = gap_quantiles(times, first)
        steady = quantiles[is_steady(quantiles)]
        if len(steady) <= (0 if spacing.even else len(quantiles) / 2):
            return spacing
        typical = steady[:, 2] if spacing.even else steady  # uneven times have jitter to allow for
        return spacing.model_copy(update={"steady_gaps": (float(typical.min()), float(typical.max()))})

    @classmethod
    def _candidate_grids(cls, times: pl.Series, first: Array, gaps: Array) -> Iterator[Self]:
        """Yield the grids that the times might lie on, calendar frequencies before fixed durations."""
        if times.dtype.is_float():
            yield cls(even=True, unit="number", size=_float_step(gaps), origin=times[0])
            return
        shortest = gaps.min().item()
        if not times.dtype.is_temporal():
            yield cls(even=True, unit="number", size=shortest)
            return
        units: list[Unit] = ["instant", "wall"] if zone_of(times) else ["wall"]
        if shortest >= DAY - HOUR and not (_gaps(_positions(times, "wall"), first) % DAY).any():
            days = _days(times)
            if shortest >= 24 * DAY and (day := _infer_day(days, first)):
                months = _gaps(_positions(times, "month"), first)
                yield cls(even=True, unit="month", size=months.min().item() if len(months) else 1, day=day)
            if shortest < gaps.max() and (month := MonthlyPattern.infer(days[-MAX_SAMPLE:].astype(np.int64))):
                yield cls(even=True, unit="wall", size=DAY, month=month)
            units = ["wall"]
        if shortest < min(gaps.max(), WEEK - HOUR):
            yield from cls._weekly_grid(times, first)
        for unit in units:
            if len(gaps := _gaps(_positions(times, unit), first)):
                yield cls(even=True, unit=unit, size=gaps.min().item())

    @classmethod
    def _weekly_grid(cls, times: pl.Series, first: Array) -> Iterator[Self]:
        wall = _positions(times, "wall")
        size = int(np.gcd.reduce(_gaps(wall[-MAX_SAMPLE:], first[-MAX_SAMPLE:]), initial=DAY))
        week = WeeklyPattern.infer(wall // size, DAY // size) if size >= SECOND else None
        if week and (size == DAY or np.ptp(week.gaps)):  # open at all hours is not a pattern
            yield cls(even=True, unit="wall", size=size, week=week)

    def _fits(self, times: pl.Series, first: Array, may_be_sparse: bool) -> bool:
        """Return whether the times lie on this grid and fill most of it."""
        within = ~first[1:]
        gaps = np.diff(_positions(times, self.unit))[within]
        if times.dtype.is_float():
            if not gaps.max() < self.size * 2**40:
                return False
            steps = np.diff(self.ticks(times))[within]
            off_grid = np.abs(gaps / self.size - steps) > 0.02  # leaves room for times that were rounded
        else:
            if (gaps == self.size).all():  # the usual case, without a division
                return len(gaps) > 0
            steps, off_grid = np.divmod(gaps, self.size)
        if self.pattern:
            slots, steps = steps, np.diff(self.ticks(times))[within]
            if not (slots > steps).any() or self.off_pattern(times).mean() > 1 / 3:
                return False  # no series spans a closure, or too many rows ignore them
        if may_be_sparse:
            return not off_grid.any()
        moves = np.count_nonzero(steps)
        sparse = 2 * (moves + 1) <= steps.sum() + 1 or 2 * np.count_nonzero(steps == 1) < moves
        if off_grid.any() or not moves or sparse:
            return False
        if self.unit in ("instant", "wall") and self.size < DAY and steps.max() > 1:
            overnight = steps[np.diff(_positions(times, "wall") // DAY)[within] > 0]
            return len(overnight) < 2 or bool(overnight.min() <= 1)  # irregular hours break off nightly
        return True

    @property
    def pattern(self) -> WeeklyPattern | MonthlyPattern | None:
        return self.week or self.month

    def describe(self) -> str:
        if self.pattern and self.size == DAY:
            return self.pattern.describe()
        if self.week:
            steps = Spacing(even=True, unit="wall", size=int(self.step))
            return f"{steps.describe()} in opening hours, {self.week.describe()}"
        if self.unit == "number":
            return f"steps of {self.size:,.10g}" if self.even else f"uneven, about {self.size:,.3g} apart"
        lengths = {"year": 12, "quarter": 3, "month": 1} if self.unit == "month" else _LENGTHS
        if self.even:
            noun = next(noun for noun, length in lengths.items() if self.size % length == 0)
        else:
            noun = next(noun for noun, length in lengths.items() if self.size >= length and noun != "week")
        count = round(self.size / lengths[noun])
        if not self.even:
            return f"uneven, about {count:,} {noun}{'s' * (count > 1)} apart"
        if count > 1:
            return f"every {count:,} {noun}s"
        if noun.endswith(("second", "minute")):
            return f"every {noun}"
        adverb = "daily" if noun == "day" else f"{noun}ly"
        return f"{adverb}, on the {self.day}" if isinstance(self.day, str) else adverb

    def describe_gap(self, gap: float) -> str:
        if self.unit == "number":
            return f"{gap:,.6g}"
        noun = next(noun for noun, length in _LENGTHS.items() if gap >= length and noun != "week")
        return f"{gap / _LENGTHS[noun]:,.4g} {noun}{'s' * (gap != _LENGTHS[noun])}"

    @property
    def step(self) -> float:
        """The length of the typical step, in microseconds where times are dates."""
        if self.month:
            return MONTH / len(self.month.days)
        if self.week:
            return self.size * int(np.quantile(self.week.gaps, 0.5, method="lower"))
        return self.size * MONTH if self.unit == "month" else self.size

    @property
    def usual_gaps(self) -> tuple[float, float] | None:
        """The range of steady gaps that training saw, if it had a sampling rate."""
        if not self.even:
            return self.steady_gaps
        gaps = self.step, *(self.steady_gaps or ())
        return min(gaps), max(gaps)

    def with_own_weeks(self, times: pl.Series, first: Array, names: pl.Series) -> Self:
        """Add a weekly pattern for each series that has its own closures. `names` has each series' id."""
        if not self.even or self.unit not in ("instant", "wall") or self.size < SECOND or DAY % self.size:
            return self
        starts = np.flatnonzero(first)
        holes = np.add.reduceat(self.elapsed(times, first) > 1, starts, dtype=np.int64)
        if self.month or len(starts) == 1 or holes.max() < 2:
            return self
        series = np.split(_positions(self._local(times), "wall") // self.size, starts[1:])
        weeks = {
            names[at]: WeeklyPattern.infer(series[at], int(DAY // self.size), len(series))
            for at in np.flatnonzero(holes >= 2).tolist()
        }
        shared = len(self.week.slots) if self.week else WEEK // self.size
        weeks_by_id = {name: week for name, week in weeks.items() if week and len(week.slots) < shared}
        return self.model_copy(update={"own_weeks": weeks_by_id})

    def with_inferred_zone(self, times: pl.Series, first: Array) -> Self:
        """Add the zone whose daylight saving time new rows show, where training was too short to show it."""
        if self.zone or self.pattern or self.unit not in ("wall", "month") or self.step < DAY:
            return self
        zone = infer_zone(times, first, _gaps(_positions(times, "instant"), first))
        return self.model_copy(update={"zone": zone})

    def off_pattern(self, times: pl.Series) -> Array:
        """Return which times fall outside the weekly or monthly pattern."""
        return self.pattern.off_pattern(self.slots(times)) if self.pattern else np.zeros(len(times), bool)

    def slots(self, times: pl.Series) -> Array:
        """Return each time's slot number, which rises by one every `size` units, open or closed."""
        positions = _positions(self._local(times), self.unit)
        if times.dtype.is_float():
            # Not quite rounding, which would waver for a series half a step out of phase.
            return np.floor((positions - self.origin) / self.size + 0.4567).astype(np.int64)
        return (positions // self.size).astype(np.int64, copy=False)

    def ticks(self, times: pl.Series) -> Array:
        """Return each time's step number, which rises by one at each step, whatever the series' phase."""
        return self.pattern.ticks(self.slots(times)) if self.pattern else self.slots(times)

    def shift(self, times: pl.Series, steps: Array) -> pl.Series:
        """Move each time forward by its own number of steps."""
        steps = np.asarray(steps, np.int64)
        stays = pl.Series(np.broadcast_to(steps == 0, len(times)))
        if self.pattern:
            slots = self.slots(times)
            steps = self.pattern.slots_at(self.pattern.ticks(slots) + steps) - slots
        local = self._local(times)
        moved = _positions(local, self.unit) + steps * self.size
        if self.unit == "number":
            if times.dtype.is_float() and self.size > 1e-100:
                moved = moved.round(9 - int(np.log10(self.size)))  # 0.3, not 0.30000000000000004
            result = pl.Series(moved)
        elif self.unit == "instant":
            result = pl.Series(moved).cast(pl.Datetime("us", zone_of(times)))
        else:
            if self.unit == "month":
                moved = self._same_day_in(moved, local) * DAY + _positions(local, "wall") % DAY
            result = pl.Series(moved).cast(pl.Datetime("us"))
            if zone := zone_of(local):
                result = localize(result, zone)
        return times.zip_with(stays, result.cast(times.dtype))  # a cast keeps the instant

    def _same_day_in(self, months: Array, times: pl.Series) -> Array:
        """Return the day in each of `months` that corresponds to each time's day of the month."""
        start, end = _month_bounds(months.astype("datetime64[M]"))
        if isinstance(self.day, str):
            return _weekday_at(start, end, self.day).astype(np.int64)
        days = _days(times)
        month_start, month_end = _month_bounds(days)
        day_index = (days - month_start).astype(np.int64)
        day_index = np.where(days == month_end, np.maximum(day_index, self.day - 1), day_index)
        return np.asarray(np.minimum(start + day_index, end), np.int64)

    def elapsed(self, times: pl.Series, first: Array) -> Array:
        """Return the steps since the previous row, or NaN for the first row of a series."""
        positions = self.ticks(times) if self.pattern else _positions(self._local(times), self.unit)
        size = 1 if self.pattern else self.size
        return np.where(first, np.nan, np.diff(positions, prepend=positions[:1]) / size)

    def _local(self, times: pl.Series) -> pl.Series:
        times = _rounded(times, self.rounding) if self.rounding else times
        return in_zone(times, self.zone) if self.zone else times

    def seasons(self) -> list[int]:
        """Return the calendar's seasonal periods in steps, shortest first."""
        if not self.even or self.unit == "number":
            return []
        if self.pattern:
            return self.pattern.seasons()
        year = 365 * DAY if self.size == DAY else 52 * WEEK
        lengths = [DAY, WEEK] if self.size < DAY else [WEEK, year]
        cycles = [12] if self.unit == "month" else lengths
        return [int(cycle // self.size) for cycle in cycles if cycle > self.size and cycle % self.size == 0]


def gap_quantiles(times: pl.Series, first: Array) -> tuple[Array, Array]:
    """Return the series long enough to have a sampling rate, and (series, QUANTILES) of their gaps."""
    gaps = np.diff(_positions(times, "instant" if times.dtype.is_temporal() else "number"))
    ends = np.flatnonzero(~first[1:] & (gaps > 0))
    starts = np.searchsorted(ends, np.flatnonzero(first))
    counts = np.diff(starts, append=len(ends))
    series = np.flatnonzero(counts >= MIN_RATE_GAPS)
    # Steps of the golden ratio cover a series evenly, and alias with no cycle.
    shares = np.arange(MAX_RATE_GAPS) * 0.6180339887 % 1
    sample = np.sort(gaps[ends[starts[series, None] + (counts[series, None] * shares).astype(np.int64)]])
    return series, sample[:, (np.array(QUANTILES) * MAX_RATE_GAPS).astype(np.int64)]


def is_steady(quantiles: Array) -> Array:
    return np.asarray(quantiles[:, 3] <= MAX_JITTER * quantiles[:, 1])


def _infer_rounding(times: pl.Series, first: Array) -> int:
    """Return the shortest round interval that the times miss by varying seconds, or 0 if there is none."""
    recent = _positions(times[-MAX_SAMPLE:], "instant")
    for length in (MINUTE, 5 * MINUTE, 15 * MINUTE) if np.ptp(recent % MINUTE) else ():
        errors = np.abs((recent + length // 2) % length - length // 2)
        if np.quantile(errors, 0.99) <= length / 4:
            gaps = (_gaps(_positions(one, "instant"), first) for one in (times, _rounded(times, length)))
            if len(set(map(len, gaps))) == 1:  # no two rows are merged
                return length
    return 0


def _rounded(times: pl.Series, length: int) -> pl.Series:
    instants = (_positions(times, "instant") + length // 2) // length * length
    return pl.Series(times.name, instants).cast(pl.Datetime("us", zone_of(times)))


def infer_zone(times: pl.Series, first: Array, gaps: Array) -> str | None:
    """Return the zone in which the rows resume at a fixed time of day, unless they do so as written."""
    if times.dtype == pl.Date or gaps.max(initial=0) <= 2 * HOUR or gaps.min() == gaps.max():
        return None
    typical = int(np.median(gaps[-MAX_SAMPLE:]))
    period = typical if typical > 2 * HOUR and DAY % typical == 0 else DAY  # shifts begin several times a day
    if not (gaps % period).any():
        return None
    breaks = np.diff(_positions(times, "instant")) >= min(period, 6 * HOUR)
    resumed = times.gather(np.flatnonzero(breaks & ~first[1:])[-MAX_SAMPLE:] + 1).unique()
    return local_zone(resumed, period // MINUTE) if len(resumed) else None


def _positions(times: pl.Series, unit: Unit) -> Array:
    """Return each time as a count of units."""
    if unit == "number":
        return times.cast(pl.Float64 if times.dtype.is_float() else pl.Int64).to_numpy()
    if unit == "month":
        return _days(times).astype("datetime64[M]").astype(np.int64)
    return as_numbers(wall_clock(times) if unit == "wall" else times.cast(pl.Datetime("us", zone_of(times))))


def _days(times: pl.Series) -> Array:
    return (_positions(times, "wall") // DAY).astype("datetime64[D]")


def _gaps(positions: Array, first: Array) -> Array:
    """Return the gaps between distinct times within each series."""
    gaps = np.diff(positions)
    return np.asarray(gaps[~first[1:] & (gaps > 0)])


def _month_bounds(days: Array) -> tuple[Array, Array]:
    """Return the first and last days of each day's month."""
    months = days.astype("datetime64[M]")
    return months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]") - 1


def _weekday_at(start: Array, end: Array, which: str) -> Array:
    if which == "first weekday":
        return np.busday_offset(start, 0, roll="forward")
    return np.busday_offset(end, 0, roll="backward")


def _infer_day(days: Array, first: Array) -> int | Literal["first weekday", "last weekday"] | None:
    """Return the day of the month that every series keeps to, as `Spacing.day` stores it."""
    start, end = _month_bounds(days)
    day_index = (days - start).astype(np.int64) + 1
    for day in (31, 30, 29, 28):
        if not np.diff(np.where(days == end, np.maximum(day_index, day), day_index))[~first[1:]].any():
            return day
    for which in ("first weekday", "last weekday"):
        off_grid = np.abs((days - _weekday_at(start, end, which)).astype(np.int64))
        if off_grid.max() <= 4 and np.median(off_grid) == 0:  # a holiday moves a few
            return which
    return None


def _float_step(gaps: Array) -> float:
    """Return the shortest gap, averaged to undo rounding, in as few digits as the times' span allows."""
    single = gaps[gaps <= 1.5 * gaps.min()]
    mean, uncertainty = single.mean(), np.ptp(single) / len(single)
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 18))
    return next((size for size in rounded if abs(size - mean) <= uncertainty + 1e-12 * mean), float(mean))
