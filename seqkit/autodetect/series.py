"""Finding the data keys of a file that is known to hold series to forecast."""

from collections import Counter
from typing import Any

import polars as pl

from seqkit.autodetect.columns import extra_ids, static_columns
from seqkit.autodetect.roles import guess_roles
from seqkit.data import column_patterns, columns
from seqkit.data.sequences import width_of
from seqkit.data.time.parse import holds_dates
from seqkit.errors import listed, quoted
from seqkit.formats.table import Table
from seqkit.recipe.keys import Data

ROLES = ("id", "time", "target", "known", "inputs")


def guess_series(table: Table, given: Data) -> Data:
    """Returns `given` with its columns spelled as in the file, and a guess for each role that it lacks."""
    named = {role: _find(table, given, role) for role in ROLES if role in given.model_fields_set}
    keys = given.model_copy(update=named)
    roles = Counter([*keys.id, *keys.time, *keys.target, *keys.known, *set(keys.inputs) - set(keys.known)])
    if twice := [name for name, count in roles.items() if count > 1]:
        raise table.error(f"{listed(twice)} is named twice. A column can have only one role.")
    taken = [*keys.target, *keys.known, *keys.inputs]
    ids, clocks = column_patterns.infer_id_and_time(table.frame, taken, named.get("id"), named.get("time"))
    frame, time = table.frame, clocks.time
    if keys.layout == "wide" or (not (keys.layout or time or taken) and _is_wide(frame)):
        return keys.with_defaults(layout="wide", features=_features(table))

    keyed = (*ids, *time, *extra_ids(frame, ids, time, taken), *clocks.others, *clocks.calendar, *taken)
    free = [c for c in frame if c.name not in keyed and c.count() and not c.dtype.is_nested()]
    if not (ids or time or "id" in named):
        _refuse_stacked_series(table, free)
    numbers = [column.name for column in free if column_patterns.is_number(column)]
    names = [column.name for column in free if not columns.is_row_number(column)]
    static = static_columns(frame, ids, names)
    measured = [name for name in names if name not in static]
    if not (keys.target or set(measured) & set(numbers)):
        measured += numbers  # which are all constant, or count the rows
    found = guess_roles(table, ids, time, measured, keys.target, future=named.get("known") != [])
    targets, known, inputs = found.targets, keys.known or found.known, found.inputs
    if not targets:
        problem = f"there is no column of numbers to forecast among {listed(frame.columns)}."
        raise table.error(f"{problem} If one holds them, name it with data.target.")

    guessed: dict[str, Any] = {"id": ids, "target": targets, "known": known, "inputs": inputs}
    if time and not (clocks.finer or clocks.doubt):  # or else loading says what is unclear
        guessed["time"] = time
    return keys.with_defaults(**guessed)


def _find(table: Table, given: Data, role: str) -> list[str]:
    """Several names may be joined by commas, and an empty one stands for none."""
    names = [
        [name] if columns.find(table, name) else name.split(",") for name in getattr(given, role) if name
    ]
    found = (columns.require(table, name.strip(), f"data.{role}") for some in names for name in some)
    return list(dict.fromkeys(found))


def _refuse_stacked_series(table: Table, free: list[pl.Series]) -> None:
    """With no times to repeat, a column of words that never returns to a value may be an id."""
    for column in filter(column_patterns.is_text_column, free):
        if column_patterns.has_classes(column) and column.rle_id()[-1] + 1 == column.n_unique():
            raise table.error(
                f"the rows come in a block for each value of {quoted(column.name)}. If each is a series of "
                f"its own, set `id: {column.name}`. If they are one series, set `id: []`."
            )


def _is_wide(frame: pl.DataFrame) -> bool:
    """Whether each row is a series. Numbered columns may also be sensors, with the steps down the rows."""
    if any(columns.kind_of(column, "text") == "sequence" for column in frame):
        return True
    # An id may count the rows, as an index does.
    frame = frame.drop(
        c.name for c in frame if columns.is_row_number(c) and not column_patterns.named_as_id(c.name)
    )
    if not (steps := column_patterns.wide_columns(frame)):
        return False
    names = frame.drop(steps).select(~pl.selectors.float())
    if holds_dates(pl.Series(steps)) or (names.width and names.n_unique() == frame.height):
        return True
    return not names.width and frame.height <= frame.width


def _features(table: Table) -> int:
    """Returns the numbers in each step of a column that holds whole sequences, as an array's does."""
    nested = [column.name for column in table.frame if column.dtype.is_nested()]
    return width_of(columns.read(table, nested[0], "sequence")) if nested else 1
