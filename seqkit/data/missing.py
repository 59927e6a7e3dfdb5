"""Missing values in disguise: declared codes, sentinels, and known inputs far out of range."""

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
MIN_WIDTH = 0.1  # as a share of the values, so that a narrow range does not make every change an outlier


def fit_limits(training: pl.DataFrame, schema: Schema) -> None:
    """Stores in the schema each column's sentinel limits, and each known input's training range."""
    if schema.exact_numbers:
        return
    numbers = [name for name, kind in _value_columns(training, schema).items() if kind == "number"]
    schema.sentinel_limits = {
        name: schema.task_layout.sentinel_limits(name, training[name].to_numpy()) for name in numbers
    }
    known = {name: training[name].drop_nulls().to_numpy() for name in schema.known if name in numbers}
    schema.known_ranges = {
        name: (float(one.min()), float(one.max())) for name, one in known.items() if len(one)
    }


def without_sentinels(frame: pl.DataFrame, schema: Schema, source: str) -> pl.DataFrame:
    """Replaces sentinels and declared missing values with null."""
    emptied, declared = [], schema.missing_numbers
    for name, kind in _value_columns(frame, schema).items():
        column, limits = frame.get_column(name), schema.sentinel_limits.get(name, sentinels.NO_LIMITS)
        if kind not in ("number", "category") or (not declared and _within(column, limits)):
            continue
        values = column.cast(pl.Float64, strict=False).to_numpy()
        if (found := sentinels.find(values, declared, limits)).any():
            sentinels.note_found(values[found], declared, name, source)
            emptied.append(column.set(pl.Series(found), None))
    return frame.with_columns(emptied) if emptied else frame


def rows_without_sentinels(rows: Rows, schema: Schema) -> Rows:
    """Removes sentinels, but forward-fills those of known inputs, where a null would end the future."""
    frame = without_sentinels(rows.frame, schema, rows.source)
    for name in schema.known:
        if schema.inputs[name] == "number" and frame[name].null_count() > rows.frame[name].null_count():
            filled = pl.col(name).forward_fill().over(pl.Series(rows.sequence))
            frame = frame.with_columns(pl.when(rows.frame[name].is_not_null()).then(filled))
    if frame is rows.frame:
        return rows
    return replace(rows, frame=frame, recorded=rows.has_target(schema) if schema.past_targets else None)


def check_future_range(rows: Rows, schema: Schema, table: Table) -> None:
    """Refuses a known input far outside its training range, since a forecast extrapolates it linearly."""
    if rows.ahead is None:
        return
    for name, (low, high) in schema.known_ranges.items():
        margin = MAX_WIDTHS_AWAY * (max(high - low, MIN_WIDTH * max(abs(low), abs(high))) or np.inf)
        outliers = rows.ahead.filter(~pl.col(name).is_between(low - margin, high + margin))
        if outliers.height:
            raise table.error(
                f"{quoted(f'{outliers[name][0]:g}')} is far outside the training range, {low:g} to {high:g}. "
                "If it is a mistake or marks a missing value, correct it or list it under data.missing. "
                "If it is real, train with `data.exact_numbers: true`.",
                outliers[POSITION][0],
                name,
            )


def _value_columns(frame: pl.DataFrame, schema: Schema) -> dict[str, str]:
    """Returns the kinds of the frame's inputs and targets. An id or a time is never missing."""
    skipped = {*schema.id, schema.time and schema.time.name}
    columns = set(frame.columns) - skipped
    return {name: kind for name, kind in (schema.inputs | schema.targets).items() if name in columns}


def _within(column: pl.Series, limits: tuple[float, float]) -> bool:
    """Checks only the extremes, which clears most columns with no copy."""
    if limits == sentinels.NO_LIMITS:
        return True
    low, high = cast(list[float | None], [column.min(), column.max()])
    return low is None or high is None or (limits[0] <= low and high <= limits[1])
