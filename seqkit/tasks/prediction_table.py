"""Laying out a table of answers."""

import numpy as np
import polars as pl

from seqkit.data.rows import POSITION, Rows
from seqkit.data.spans import Array


def joined(keys: list[pl.Series], columns: list[pl.Series]) -> pl.DataFrame:
    """Where two columns would have one name, the earlier, which is the user's, gets a trailing `_`."""
    named: dict[str, pl.Series] = {}
    for column in reversed([*keys, *columns]):
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    return pl.DataFrame(dict(reversed(named.items())))


def label_column(labels: list[str]) -> pl.Series:
    """Whole numbers, where that spells every label as the user did."""
    column = pl.Series("prediction", labels)
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).equals(column) else column


def ends_in_order(rows: Rows, every_row: bool) -> Array:
    """Every row, or the last of each sequence, in the order in which the file first has them."""
    ends = np.arange(len(rows)) if every_row else np.flatnonzero(rows.last)
    position = rows.frame[POSITION].to_numpy() if every_row else rows.first_position()
    return ends[np.argsort(position[ends], kind="stable")]


def in_file_order(answers: pl.DataFrame, rows: Rows, steps: Array) -> pl.DataFrame:
    """`steps` are the rows that the answers belong to."""
    positions = rows.frame[POSITION].to_numpy()[steps]
    return (
        answers[np.argsort(positions, kind="stable")] if (positions[1:] < positions[:-1]).any() else answers
    )


def in_row_order(answers: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    """Undoes `in_file_order`, where every row has an answer."""
    return answers[np.argsort(ends_in_order(rows, every_row=True))]
