"""An input's empty rows keep their places among the predictions, so that the rest line up with their rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def with_empty_rows(
    predictions: pl.DataFrame, empty_rows: Sequence[int], filler: pl.DataFrame
) -> pl.DataFrame:
    """`filler` is the one row that each of them gets. The columns that it lacks are null."""
    is_empty = np.isin(np.arange(len(predictions) + len(empty_rows)), empty_rows)
    order = np.where(is_empty, len(predictions), np.cumsum(~is_empty) - 1)
    return pl.concat([predictions, filler], how="diagonal")[order]


def without_empty_rows(predictions: pl.DataFrame, empty_rows: Sequence[int]) -> pl.DataFrame:
    return predictions.filter(~np.isin(np.arange(len(predictions)), empty_rows))
