"""Example rows for a run, built from its fitted encoders so that no training row is exposed."""

from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.encoders.base import EXAMPLE_STEPS
from seqkit.data.schema import Schema
from seqkit.formats.display import iso_times
from seqkit.tasks.base import Task

FIRST_TIMES = {"date": date(2024, 1, 1), "datetime": datetime(2024, 1, 1), "integer": 0, "float": 0.0}


def input_columns(schema: Schema) -> dict[str, str]:
    """Returns the columns that a request needs, and the kind of each."""
    columns: dict[str, str] = dict.fromkeys([] if schema.implied_id else schema.id, "id")
    if schema.time and schema.layout == "steps":
        columns[schema.time.name] = "time" if schema.time.dated and not schema.time.unix else "number"
    return columns | schema.past_targets | schema.inputs


def example_rows(task: Task) -> list[dict[str, Any]]:
    schema = task.schema
    past = EXAMPLE_STEPS if schema.layout == "steps" and not schema.running_text else 1
    ahead = getattr(task, "horizon", 0) if schema.known else 0
    cells = task.encoder.example_cells(schema)
    typical = {name: cells.get(name, "1") for name in input_columns(schema)}
    unknown = dict.fromkeys(name for name in typical if name not in (*schema.id, *schema.known))
    rows = [typical] * past + [typical | unknown] * ahead
    if schema.time and schema.time.name in typical:
        times = _example_times(schema, len(rows))
        return [row | {schema.time.name: time} for row, time in zip(rows, times, strict=True)]
    return rows


def _example_times(schema: Schema, count: int) -> list[Any]:
    assert schema.time and schema.spacing
    times = schema.spacing.shift(pl.Series([FIRST_TIMES[schema.time.kind]] * count), np.arange(1, count + 1))
    return iso_times(schema.as_written(times.to_frame(schema.time.name))).to_series().to_list()
