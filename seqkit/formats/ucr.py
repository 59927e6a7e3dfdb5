"""The UCR archive's .tsv files: no header, and on each line a class and then one sequence."""

import numpy as np
import polars as pl

from seqkit.formats.arrays.conversion import sequence_column

_MIN_STEPS = 8
_MAX_CLASSES = 60


def is_ucr(frame: pl.DataFrame) -> bool:
    if frame.width <= _MIN_STEPS or not all(dtype.is_numeric() for dtype in frame.dtypes):
        return False
    labels = frame.to_series()
    classes = labels.n_unique()
    few = classes <= _MAX_CLASSES and (classes < len(labels) or classes <= 2)
    return few and not labels.has_nulls() and (labels % 1 == 0).all()


def to_examples(frame: pl.DataFrame) -> pl.DataFrame:
    """Returns the columns "x" and "y". Missing values at the end of a row are padding."""
    values = frame[:, 1:].cast(pl.Float64).to_numpy()  # (examples, steps)
    lengths = (~np.isnan(values) * np.arange(1, values.shape[1] + 1)).max(axis=1)
    x = sequence_column([row[:length, None] for row, length in zip(values, lengths, strict=True)])
    return pl.DataFrame([x, frame.to_series().cast(pl.Int64).cast(pl.String).alias("y")])
