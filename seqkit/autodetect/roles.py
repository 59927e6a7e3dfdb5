"""Which columns of a series are its targets, which are known in advance, and which are past inputs."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from seqkit.autodetect.columns import series_and_times
from seqkit.data import column_patterns
from seqkit.errors import quoted
from seqkit.formats.table import Table

_EVENT = re.compile(r"promo|holiday", re.IGNORECASE)
_DEMAND = re.compile(r"sales|sold|units|demand|quantity|qty|orders|revenue", re.IGNORECASE)

Ends = dict[str | None, Any]  # the latest time at which each column has a value; under None, that of any row


@dataclass(frozen=True)
class Roles:
    targets: list[str]
    known: list[str]
    inputs: list[str]  # the known ones too
    horizon: int = 0  # the times that the closing rows hold, where there are known inputs


def guess_roles(
    table: Table,
    ids: list[str],
    time: list[str],
    measured: list[str],
    targets: list[str],
    future: bool = True,
) -> Roles:
    """Shares out the `measured` columns. `targets` are the user's, if any.

    With `future`, closing rows that lack the targets are the steps to forecast, and what they fill is known.
    """
    frame = table.frame
    numbers = [name for name in measured if column_patterns.is_number(frame[name])]
    varying = [name for name in measured if _varies(frame[name], name in numbers)]
    chosen, known, horizon = targets or [n for n in numbers if not is_flag(frame[n])] or numbers, [], 0
    if future and any(frame[name].has_nulls() for name in chosen):
        times = series_and_times(table, ids, time)["time"]
        ends: Ends = {name: times.filter(frame[name].is_not_null()).max() for name in (*chosen, *varying)}
        ends[None] = times.max()
        chosen = targets or _targets_before_closing_rows(table, chosen, ends)
        if all(ends[name] not in (None, ends[None]) for name in chosen):
            known = [name for name in varying if _fills_closing_rows(frame[name], chosen, ends)]
            horizon = times.filter(times > max(ends[name] for name in chosen)).n_unique() if known else 0
    return Roles(chosen, known, [name for name in varying if name not in chosen], horizon)


def is_flag(column: pl.Series) -> bool:
    """Whether it marks promotions, holidays or the like. Slow sales may be all 0 and 1 too."""
    if _DEMAND.search(column.name) or column.dtype.is_nested():
        return False
    if _EVENT.search(column.name):
        return True
    return column_patterns.is_number(column) and set(column.drop_nulls().unique().head(3)) == {0, 1}


def _varies(column: pl.Series, numeric: bool) -> bool:
    """An empty cell is a missing number, but a category of its own, as on a day with no event."""
    return (column.drop_nulls() if numeric else column).n_unique() > 1


def _fills_closing_rows(column: pl.Series, targets: list[str], ends: Ends) -> bool:
    if column_patterns.is_number(column):
        return bool(ends[column.name] == ends[None])
    later = all(ends[column.name] > ends[name] for name in targets)
    return later and not column_patterns.is_mostly_unique(column)  # or else it is free text


def _targets_before_closing_rows(table: Table, numbers: list[str], ends: Ends) -> list[str]:
    """Returns the columns that the file's closing rows leave empty or, if it has no such rows, all."""
    empty = [name for name in numbers if ends[name] != ends[None]]
    for other in (name for name in empty if ends[name] != ends[empty[0]]):
        raise table.error(
            f"{quoted(empty[0])} and {quoted(other)} end at different rows, before the file does. If the "
            "closing rows are the future, name the columns to forecast with data.target. To forecast all but "
            "flags from the last row with a value, set `known: []`."
        )
    return empty or numbers
