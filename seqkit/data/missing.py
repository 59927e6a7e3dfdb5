"""Values that a file spells out but that are missing: declared codes, sentinels, and wild known inputs."""

from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from seqkit.data import sentinels
from seqkit.data.rows import POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.errors import quoted
from seqkit.formats.table import Table

MAX_WIDTHS_AWAY = 5  # of its training range, for a known input
MIN_WIDTH = 0.1  # as a share of the values, so that a narrow range does not make every change wild


def fit_limits(training: pl.DataFrame, schema: Schema) -> None:
    """Stores in the schema what tells a sentinel, or a wild known input, from each column's values."""
    if schema.exact_numbers:
        return
    numbers = [name for name, kind in _measured(training, schema).items() if kind == "number"]
    schema.sentinel_limits = {
        name: schema.task_layout.sentinel_limits(name, training[name].to_numpy()) for name in numbers
    }
    known = {name: training[name].drop_nulls().to_numpy() for name in schema.known if name in numbers}
    schema.known_ranges = {
        name: (float(one.min()), float(one.max())) for name, one in known.items() if len(one)
    }


def without_sentinels(frame: pl.DataFrame, schema: Schema, source: str) -> pl.DataFrame:
    """The frame with each such cell emptied."""
    emptied, declared = [], schema.missing_numbers
    for name, kind in _measured(frame, schema).items():
        column, limits = frame.get_column(name), schema.sentinel_limits.get(name, sentinels.NO_LIMITS)
        if kind not in ("number", "category") or (not declared and _within(column, limits)):
            continue
        values = column.cast(pl.Float64, strict=False).to_numpy()
        if (found := sentinels.find(values, declared, limits)).any():
            sentinels.note_found(values[found], declared, name, source)
            emptied.append(column.set(pl.Series(found), None))
    return frame.with_columns(emptied) if emptied else frame


def rows_without_sentinels(rows: Rows, schema: Schema) -> Rows:
    """A known input's are filled from the past at once, since an empty future cell would end the future."""
    frame = without_sentinels(rows.frame, schema, rows.source)
    for name in schema.known:
        if schema.inputs[name] == "number" and frame[name].null_count() > rows.frame[name].null_count():
            filled = pl.col(name).forward_fill().over(pl.Series(rows.sequence))
            frame = frame.with_columns(pl.when(rows.frame[name].is_not_null()).then(filled))
    if frame is rows.frame:
        return rows
    return replace(rows, frame=frame, recorded=rows.has_target(schema) if schema.past_targets else None)


def refuse_wild_future(rows: Rows, schema: Schema, table: Table) -> None:
    """A forecast follows a known input in a straight line, however far that leaves its training range."""
    for name, (low, high) in schema.known_ranges.items() if rows.ahead is not None else ():
        assert rows.ahead is not None
        far = MAX_WIDTHS_AWAY * (max(high - low, MIN_WIDTH * max(abs(low), abs(high))) or np.inf)
        wild = rows.ahead.filter(~pl.col(name).is_between(low - far, high + far))
        if wild.height:
            raise table.error(
                f"{quoted(f'{wild[name][0]:g}')} is far outside the training range, {low:g} to {high:g}. "
                "If it is a mistake or marks a missing value, correct it or list it under data.missing. "
                "If it is real, train with `data.exact_numbers: true`.",
                wild[POSITION][0],
                name,
            )


def _measured(frame: pl.DataFrame, schema: Schema) -> dict[str, str]:
    """The inputs and targets that the frame has. An id or a time is never missing."""
    skipped = {*schema.id, schema.time and schema.time.name}
    columns = set(frame.columns) - skipped
    return {name: kind for name, kind in (schema.inputs | schema.targets).items() if name in columns}


def _within(column: pl.Series, limits: tuple[float, float]) -> bool:
    """Clears most columns with no copy."""
    if limits == sentinels.NO_LIMITS:
        return True
    low, high = cast(list[float | None], [column.min(), column.max()])
    return low is None or high is None or (limits[0] <= low and high <= limits[1])
