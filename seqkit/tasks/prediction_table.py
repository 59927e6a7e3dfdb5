"""The columns and the row order of a table of predictions."""

import numpy as np
import polars as pl

from seqkit.data.rows import POSITION, Rows
from seqkit.data.spans import Array


def joined(keys: list[pl.Series], columns: list[pl.Series]) -> pl.DataFrame:
    """Builds the table. Of two columns with one name, the earlier, which is the user's, gains a `_`."""
    named: dict[str, pl.Series] = {}
    for column in reversed([*keys, *columns]):
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    return pl.DataFrame(dict(reversed(named.items())))


def id_names(table: pl.DataFrame, ids: list[str]) -> pl.Series:
    """Returns each row's ids, joined by commas. They are the first columns, which `joined` may rename."""
    if not ids:
        return pl.repeat("", table.height, eager=True)
    return table.select(pl.concat_str(table.columns[: len(ids)], separator=",")).to_series()


def sequence_names(rows: Rows, ids: list[str]) -> pl.Series:
    """Returns `id_names` for each sequence."""
    return id_names(rows.frame.select(*ids, POSITION).filter(rows.first), ids)


def label_column(labels: list[str]) -> pl.Series:
    """Returns the labels as integers if that keeps their spelling, and else as strings."""
    column = pl.Series("prediction", labels)
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).equals(column) else column


def prediction_rows(rows: Rows, every_row: bool) -> Array:
    """Returns every row, or the last of each sequence, in order of first appearance in the file."""
    ends = np.arange(len(rows)) if every_row else np.flatnonzero(rows.last)
    position = rows.frame[POSITION].to_numpy() if every_row else rows.first_position()
    return ends[np.argsort(position[ends], kind="stable")]


def in_file_order(predictions: pl.DataFrame, rows: Rows, steps: Array) -> pl.DataFrame:
    """Sorts predictions into the file's order. `steps` are the rows that they belong to."""
    positions = rows.frame[POSITION].to_numpy()[steps]
    unsorted = (positions[1:] < positions[:-1]).any()
    return predictions[np.argsort(positions, kind="stable")] if unsorted else predictions


def in_row_order(predictions: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    """Undoes `in_file_order`, where every row has a prediction."""
    return predictions[np.argsort(prediction_rows(rows, every_row=True))]
