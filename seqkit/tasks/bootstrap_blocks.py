"""Which scored examples are one piece of evidence, and so are resampled together for a verdict."""

import numpy as np
import polars as pl

from seqkit.data.leakage.duplicates import near_copies
from seqkit.data.memmap import StoredSpans
from seqkit.data.rows import GROUP, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.tasks.scores import runs_of


def independent_blocks(examples: Examples, rows: Rows, schema: Schema) -> Array:
    """A subject's examples if it has one target; else neighbouring windows, or an example's copies."""
    origins = examples.origins
    assert origins is not None
    if names := [GROUP] if schema.subject and GROUP in rows.frame.columns else schema.id:
        frame = rows.frame.select(*names, *schema.targets)[origins]
        subjects = frame.select(names)
        complete = not any(column.has_nulls() for column in subjects)
        if complete and frame.n_unique() == subjects.n_unique() < len(origins):
            return _numbered(subjects)
    if schema.window:
        return runs_of(rows.sequence[origins], schema.window)
    if schema.layout == "steps" or isinstance(examples.main, StoredSpans):  # spares a pass over the disk
        return np.arange(len(examples))
    scored = Rows(rows.frame[origins], np.ones(len(origins), bool), rows.source)
    return _numbered(pl.DataFrame({"copy": near_copies(scored, schema)}))


def _numbered(keys: pl.DataFrame) -> Array:
    """From 0, in the order in which they first occur."""
    first = keys.with_row_index(" row").select(pl.first(" row").over(keys.columns))
    return np.unique(first.to_numpy().ravel(), return_inverse=True)[1]
