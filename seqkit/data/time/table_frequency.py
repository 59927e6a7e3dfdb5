"""The frequency of a file's times, before a recipe has given its columns a role."""

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.data.time.frequency import DAY, Spacing
from seqkit.data.time.parse import TimeFormat, compact_format, holds_dates
from seqkit.data.time.unix_time import infer_unit
from seqkit.formats.table import Table


def is_dated(table: Table, time: list[str]) -> bool:
    """Return whether the time columns hold calendar times, not a count of steps."""
    cells = [table.frame[name] for name in time]
    return len(time) > 1 or any(
        holds_dates(one) or compact_format(one) or (one.dtype.is_numeric() and infer_unit(one))
        for one in cells
    )


def spacing_of(table: Table, ids: list[str], time: list[str]) -> Spacing | None:
    return Spacing.infer(*_sorted_times(table, ids, time)) if time else None


def grid_with_holes(table: Table, ids: list[str], time: list[str]) -> Spacing | None:
    """Return the daily, weekly or monthly grid that the times lie on, if some of it has no row."""
    if not time:
        return None
    times, first = _sorted_times(table, ids, time)
    grid = Spacing.infer(times, first, sparse=True)
    if not (
        grid.even and times.dtype.is_temporal() and (grid.unit in ("weekday", "month") or grid.size >= DAY)
    ):
        return None
    return grid if (np.diff(grid.ticks(times))[~first[1:]] > 1).any() else None


def _sorted_times(table: Table, ids: list[str], time: list[str]) -> tuple[pl.Series, Array]:
    """Return the sorted times of each series, and a mask of the first in each."""
    series = table.frame.select(ids).hash_rows() if ids else pl.zeros(table.frame.height, eager=True)
    rows = pl.DataFrame(
        {"series": series, "time": TimeFormat.infer(table, time).with_calendar(table).parse(table)}
    )
    rows = rows.unique().sort("series", "time")
    return rows["time"], rows["series"].is_first_distinct().to_numpy()
