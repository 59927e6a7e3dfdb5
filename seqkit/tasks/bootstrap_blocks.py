"""Blocks of dependent examples, which the bootstrap resamples together."""

import numpy as np
import polars as pl

from seqkit.data.leakage.duplicates import near_copies
from seqkit.data.memmap import StoredSpans
from seqkit.data.rows import GROUP, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.tasks.scores import runs_of


def independent_blocks(examples: Examples, rows: Rows, schema: Schema) -> Array:
    """Groups a subject's examples if it has one target; else neighbouring windows, or near duplicates."""
    origins = examples.origins
    assert origins is not None
    if names := [GROUP] if schema.subject and GROUP in rows.frame.columns else schema.id:
        frame = rows.frame.select(*names, *schema.targets)[origins]
        subjects = frame.select(names)
        complete = not any(column.has_nulls() for column in subjects)
        if complete and frame.n_unique() == subjects.n_unique() < len(origins):
            return _group_ids(subjects)
    if schema.window:
        return runs_of(rows.sequence[origins], schema.window)
    if schema.layout == "steps" or isinstance(examples.main, StoredSpans):  # spares a pass over the disk
        return np.arange(len(examples))
    scored = Rows(rows.frame[origins], np.ones(len(origins), bool), rows.source)
    return _group_ids(pl.DataFrame({"copy": near_copies(scored, schema)}))


def _group_ids(keys: pl.DataFrame) -> Array:
    """Numbers the distinct rows from 0, in order of first occurrence."""
    first = keys.with_row_index(" row").select(pl.first(" row").over(keys.columns))
    return np.unique(first.to_numpy().ravel(), return_inverse=True)[1]
