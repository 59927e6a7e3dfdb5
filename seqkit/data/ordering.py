"""Sorting rows into sequences, with no more work than their present order calls for."""

import numpy as np
import polars as pl

from seqkit.data.spans import Array


def in_sequences(frame: pl.DataFrame, ids: list[str], time: str | None) -> tuple[pl.DataFrame, Array]:
    """The rows by id and then by time, ties as they stand, and whether each begins a sequence."""
    sequence = _ranks(frame, ids)
    if (sequence[1:] < sequence[:-1]).any():
        order = np.argsort(sequence, kind="stable")
        frame, sequence = frame[order], sequence[order]
    first = np.r_[True, sequence[1:] != sequence[:-1]]
    if time:
        times = frame[time].to_physical().to_numpy()
        if ((times[1:] < times[:-1]) & ~first[1:]).any():
            frame = frame.sort(pl.Series(sequence), time, maintain_order=True)
    return frame, first


def _ranks(frame: pl.DataFrame, ids: list[str]) -> Array:
    """Ids rank as text, so that neither the file's order nor its format changes what is learned."""
    if not ids:
        return np.zeros(frame.height, np.uint8)
    changes = np.zeros(frame.height, bool)
    changes[0] = True
    for name in ids:
        changes[1:] |= (frame[name][1:] != frame[name][:-1]).to_numpy()
    runs = frame.select(pl.col(ids)).filter(changes).cast(pl.String)
    ranked = runs.unique().sort(ids).with_row_index(" rank")
    ranks = runs.join(ranked, on=ids, maintain_order="left")[" rank"].to_numpy()
    lengths = np.diff(np.flatnonzero(changes), append=frame.height)
    # NumPy sorts small integers in linear time.
    return np.repeat(ranks.astype(np.min_scalar_type(ranked.height)), lengths)
