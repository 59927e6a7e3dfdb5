"""Fingerprints of the numbers that need float64, whose small edits `fingerprints.of_column` cannot see."""

import hashlib

import numpy as np
import polars as pl

from seqkit.formats.precision import float_type


def of_precise_columns(frame: pl.DataFrame) -> dict[str, str]:
    """A digest of each such column, by name."""
    digests = {}
    for column in frame:
        while isinstance(column.dtype, pl.List | pl.Array):
            column = column.explode(empty_as_null=False)
        if column.dtype == pl.Float64:
            values = column.drop_nulls().drop_nans().to_numpy()
            if float_type(values[None, :, None]) is np.float64:
                digests[column.name] = hashlib.sha256(values.tobytes()).hexdigest()[:16]
    return digests
