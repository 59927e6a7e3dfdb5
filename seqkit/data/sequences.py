"""A column whose cells are whole sequences of numbers, in memory or on disk."""

import numpy as np
import polars as pl

from seqkit.data.memmap import StoredSpans
from seqkit.data.spans import Spans
from seqkit.errors import counted
from seqkit.formats.table import ON_DISK


def spans_of(column: pl.Series) -> Spans:
    """Returns a column's sequences, which stay on disk if they are there."""
    return StoredSpans.of_column(column) if column.dtype == ON_DISK else Spans.packed(*flatten(column))


def flatten(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Returns a column of sequences as (all steps, features), and each sequence's length."""
    if column.dtype == ON_DISK:
        spans = StoredSpans.of_column(column).copied()
        return spans.values, spans.lengths
    lengths = column.list.len().fill_null(0).to_numpy().astype(np.int64)
    steps = column.explode(empty_as_null=False, keep_nulls=False)
    return steps.to_numpy().reshape(len(steps), width_of(column)), lengths


def describe_shape_mismatch(column: pl.Series, longest: int, features: int) -> str:
    """Says how a column of sequences differs from training's."""
    lengths = spans_of(column).lengths
    swapped = " Steps and features look swapped." if (lengths == features).all() else ""
    return (
        f"found {counted(len(lengths), 'example')} of up to {counted(int(lengths.max()), 'step')} "
        f"with {counted(width_of(column), 'feature')} each, but training has up to "
        f"{counted(longest, 'step')} with {counted(features, 'feature')}.{swapped} "
        "An array should be [examples, steps, features]."
    )


def width_of(column: pl.Series) -> int:
    if column.dtype == ON_DISK:
        return int(StoredSpans.of_column(column.head(1)).values.shape[1])
    assert isinstance(column.dtype, pl.List) and isinstance(column.dtype.inner, pl.Array)
    return column.dtype.inner.size
