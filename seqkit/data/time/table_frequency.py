"""How a file's times are spaced, before any recipe has given its columns a role."""

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.data.time.frequency import DAY, Spacing
from seqkit.data.time.parse import TimeFormat, compact_spelling, holds_dates
from seqkit.data.time.unix_time import unit_of
from seqkit.formats.table import Table


def is_dated(table: Table, time: list[str]) -> bool:
    """Whether the time is the calendar's, and no count of steps."""
    cells = [table.frame[name] for name in time]
    return len(time) > 1 or any(
        holds_dates(one) or compact_spelling(one) or (one.dtype.is_numeric() and unit_of(one))
        for one in cells
    )


def spacing_of(table: Table, ids: list[str], time: list[str]) -> Spacing | None:
    return Spacing.infer(*_times(table, ids, time)) if time else None


def grid_with_holes(table: Table, ids: list[str], time: list[str]) -> Spacing | None:
    """The days, weeks or months on which the times lie, if some have no row."""
    if not time:
        return None
    times, first = _times(table, ids, time)
    grid = Spacing.infer(times, first, sparse=True)
    if not (
        grid.even and times.dtype.is_temporal() and (grid.unit in ("weekday", "month") or grid.size >= DAY)
    ):
        return None
    return grid if (np.diff(grid.ticks(times))[~first[1:]] > 1).any() else None


def _times(table: Table, ids: list[str], time: list[str]) -> tuple[pl.Series, Array]:
    """Each series' times in order, and which of them begin one."""
    owner = table.frame.select(ids).hash_rows() if ids else pl.zeros(table.frame.height, eager=True)
    rows = pl.DataFrame(
        {"owner": owner, "time": TimeFormat.infer(table, time).with_calendar(table).parse(table)}
    )
    rows = rows.unique().sort("owner", "time")
    return rows["time"], rows["owner"].is_first_distinct().to_numpy()
