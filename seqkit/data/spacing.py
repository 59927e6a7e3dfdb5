"""How a series steps through time: which rows are absent, and which times come next."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from seqkit.data.ordering import as_numbers
from seqkit.data.spans import Array
from seqkit.data.zones import localised, wall_clock, zone_of

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY

# "instant" and "wall" both count microseconds, and differ only when the clocks change.
Unit = Literal["number", "instant", "wall", "weekday", "month"]

_LENGTHS = {
    **{"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60 * SECOND},
    **{"second": SECOND, "millisecond": 1000, "microsecond": 1},
}


class Spacing(BaseModel):
    """A step of `size` units. Where spacing is uneven, that is the typical gap."""

    model_config = ConfigDict(frozen=True)

    even: bool
    unit: Unit
    size: int | float
    origin: float = 0  # a time on the grid, where times are floats
    day: int | Literal["first weekday", "last weekday"] = 31  # the day that a month's end stands for

    @classmethod
    def infer(cls, times: pl.Series, first: Array, sparse: bool = False) -> Self:
        """`times` is sorted within each series, and `first` marks the row at which each one starts.

        With `sparse`, a grid counts however few of its times have a row.
        """
        plain: Unit = "instant" if times.dtype.is_temporal() else "number"
        gaps = _gaps(_positions(times, plain), first)
        if not len(gaps):
            return (
                cls(even=True, unit=plain, size=1)
                if plain == "number"
                else cls(even=True, unit="wall", size=DAY)
            )
        for grid in cls._grids(times, first, gaps):
            if grid._fits(times, first, sparse):
                return grid
        return cls(even=False, unit=plain, size=np.quantile(gaps, 0.5, method="lower").item())

    @classmethod
    def _grids(cls, times: pl.Series, first: Array, gaps: Array) -> Iterator[Self]:
        """The grids that the times might lie on, the calendar's before the stopwatch's."""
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
            if shortest >= 24 * DAY and (day := _day_of_month(days, first)):
                months = _gaps(_positions(times, "month"), first)
                yield cls(even=True, unit="month", size=months.min().item() if len(months) else 1, day=day)
            skips_weekends = len(_gaps((days.astype(np.int64) + 3) // 7, first))
            if skips_weekends and np.is_busday(days).all():
                yield cls(even=True, unit="weekday", size=1)
            units = ["wall"]
        for unit in units:
            if len(gaps := _gaps(_positions(times, unit), first)):
                yield cls(even=True, unit=unit, size=gaps.min().item())

    def _fits(self, times: pl.Series, first: Array, may_be_sparse: bool) -> bool:
        """Whether the times lie on this grid and fill most of it."""
        within = ~first[1:]
        gaps = np.diff(_positions(times, self.unit))[within]
        if times.dtype.is_float():
            if not gaps.max() < self.size * 2**40:
                return False
            steps = np.diff(self.ticks(times))[within]
            astray = np.abs(gaps / self.size - steps) > 0.02  # leaves room for times that were rounded
        else:
            if (gaps == self.size).all():  # the usual case, without a division
                return len(gaps) > 0
            steps, astray = np.divmod(gaps, self.size)
        if may_be_sparse:
            return not astray.any()
        moves = np.count_nonzero(steps)
        sparse = 2 * (moves + 1) <= steps.sum() + 1 or 2 * np.count_nonzero(steps == 1) < moves
        if astray.any() or not moves or sparse:
            return False
        if self.unit in ("instant", "wall") and self.size < DAY and steps.max() > 1:
            overnight = steps[np.diff(_positions(times, "wall") // DAY)[within] > 0]
            return len(overnight) < 2 or bool(overnight.min() == 1)  # opening hours break off every night
        return True

    def describe(self) -> str:
        if self.unit == "weekday":
            return "weekdays"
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

    def ticks(self, times: pl.Series) -> Array:
        """A number for each time, one higher at each step of its series, whatever the series' phase."""
        positions = _positions(times, self.unit)
        if times.dtype.is_float():
            # Not quite rounding, which would waver for a series half a step out of phase.
            return np.floor((positions - self.origin) / self.size + 0.4567).astype(np.int64)
        return (positions // self.size).astype(np.int64, copy=False)

    def shift(self, times: pl.Series, steps: Array) -> pl.Series:
        """Each time, moved on by its own number of steps."""
        steps = np.asarray(steps, np.int64)
        moved = _positions(times, self.unit) + steps * self.size
        if self.unit == "number":
            if times.dtype.is_float() and self.size > 1e-100:
                moved = moved.round(9 - int(np.log10(self.size)))  # 0.3, not 0.30000000000000004
            result = pl.Series(moved)
        elif self.unit == "instant":
            result = pl.Series(moved).cast(pl.Datetime("us", zone_of(times)))
        else:
            if self.unit != "wall":
                days = moved // 5 * 7 + moved % 5 - 3 if self.unit == "weekday" else self._in(moved, times)
                moved = days * DAY + _positions(times, "wall") % DAY
            result = pl.Series(moved).cast(pl.Datetime("us"))
            if zone := zone_of(times):
                result = localised(result, zone)
        stays = pl.Series(np.broadcast_to(steps == 0, len(times)))
        return times.zip_with(stays, result.cast(times.dtype))

    def _in(self, months: Array, times: pl.Series) -> Array:
        """The day of each of these months that answers to each time's day of its own month."""
        start, end = _bounds(months.astype("datetime64[M]"))
        if isinstance(self.day, str):
            return _weekday_at(start, end, self.day).astype(np.int64)
        days = _days(times)
        own_start, own_end = _bounds(days)
        into = (days - own_start).astype(np.int64)
        into = np.where(days == own_end, np.maximum(into, self.day - 1), into)
        return np.asarray(np.minimum(start + into, end), np.int64)

    def elapsed(self, times: pl.Series, first: Array) -> Array:
        """Steps since the previous row, and NaN for a series' first."""
        positions = _positions(times, self.unit)
        return np.where(first, np.nan, np.diff(positions, prepend=positions[:1]) / self.size)

    def seasons(self) -> list[int]:
        """The lengths of the calendar's cycles in steps, shortest first."""
        if not self.even or self.unit == "number":
            return []
        year = 365 * DAY if self.size == DAY else 52 * WEEK
        lengths = [DAY, WEEK] if self.size < DAY else [WEEK, year]
        cycles = {"weekday": [5], "month": [12]}.get(self.unit, lengths)
        return [int(cycle // self.size) for cycle in cycles if cycle > self.size and cycle % self.size == 0]


def _positions(times: pl.Series, unit: Unit) -> Array:
    """Each time as a count of units."""
    if unit == "number":
        return times.cast(pl.Float64 if times.dtype.is_float() else pl.Int64).to_numpy()
    if unit == "month":
        return _days(times).astype("datetime64[M]").astype(np.int64)
    if unit == "weekday":
        weeks, weekday = np.divmod(_days(times).astype(np.int64) + 3, 7)  # day 0 was a Thursday
        return np.asarray(weeks * 5 + np.minimum(weekday, 4))
    return as_numbers(wall_clock(times) if unit == "wall" else times.cast(pl.Datetime("us", zone_of(times))))


def _days(times: pl.Series) -> Array:
    return (_positions(times, "wall") // DAY).astype("datetime64[D]")


def _gaps(positions: Array, first: Array) -> Array:
    """The distances between a series' distinct times."""
    gaps = np.diff(positions)
    return np.asarray(gaps[~first[1:] & (gaps > 0)])


def _bounds(days: Array) -> tuple[Array, Array]:
    """The first and last days of each day's month."""
    months = days.astype("datetime64[M]")
    return months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]") - 1


def _weekday_at(start: Array, end: Array, which: str) -> Array:
    if which == "first weekday":
        return np.busday_offset(start, 0, roll="forward")
    return np.busday_offset(end, 0, roll="backward")


def _day_of_month(days: Array, first: Array) -> int | Literal["first weekday", "last weekday"] | None:
    """The rule by which every series keeps to its day, as `Spacing.day` holds it."""
    start, end = _bounds(days)
    into = (days - start).astype(np.int64) + 1
    for day in (31, 30, 29, 28):
        if not np.diff(np.where(days == end, np.maximum(into, day), into))[~first[1:]].any():
            return day
    for which in ("first weekday", "last weekday"):
        astray = np.abs((days - _weekday_at(start, end, which)).astype(np.int64))
        if astray.max() <= 4 and np.median(astray) == 0:  # a holiday moves a few
            return which
    return None


def _float_step(gaps: Array) -> float:
    """The shortest gap, averaged to undo the times' rounding, in as few digits as their span allows."""
    single = gaps[gaps <= 1.5 * gaps.min()]
    mean, doubt = single.mean(), np.ptp(single) / len(single)
    spelled = (float(f"{mean:.{digits}g}") for digits in range(1, 18))
    return next((size for size in spelled if abs(size - mean) <= doubt + 1e-12 * mean), float(mean))
