"""Thinning a backtest's origins to one in every `--stride` steps."""

import numpy as np
import polars as pl

from seqkit.data.rows import POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.errors import counted, listed
from seqkit.notes import note
from seqkit.tasks.prediction_table import id_names


def examples_on_stride(examples: Examples, rows: Rows, schema: Schema, stride: int) -> Array:
    """Marks the examples whose origins are on the stride."""
    origins = examples.targets.starts - 1
    when = rows.frame[schema.time.name][origins] if schema.time else pl.Series(origins)
    return _on_stride(when, id_names(rows.frame[schema.id or [POSITION]][origins], schema.id), schema, stride)


def table_on_stride(table: pl.DataFrame, schema: Schema, stride: int) -> pl.DataFrame:
    """Keeps the rows of a table of `evaluate -o` whose origins are on the stride."""
    when = table.to_series(len(schema.keys))  # by place, since a target may have taken the name `origin`
    if schema.time and schema.time.unix:
        when = schema.time.unix.to_times(when)
    series = id_names(table, schema.id)
    return table.filter(_on_stride(when, series, schema, stride))


def _on_stride(origins: pl.Series, series: pl.Series, schema: Schema, stride: int) -> Array:
    """Counts back from the latest origin. Dated series share theirs, so that their forecasts add up."""
    steps = schema.spacing.ticks(origins) if schema.time and schema.spacing else origins.to_numpy()
    frame, step = pl.DataFrame({"step": steps, "series": series}), pl.col("step").cast(pl.Int64)
    latest = step.max() if schema.dated else step.max().over("series")
    kept = frame.select((latest - step) % stride == 0).to_series()
    if len(lost := series.filter(~series.is_in(series.filter(kept).implode())).unique(maintain_order=True)):
        whose = f"{counted(len(lost), 'series', 'series')} ({listed(lost)})"
        note(f"no origin of {whose} is on the stride of {stride:,} steps.")
    return np.asarray(kept)
