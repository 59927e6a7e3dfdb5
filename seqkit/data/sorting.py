"""Sorting rows into sequences, with no more work than their present order calls for."""

import numpy as np
import polars as pl

from seqkit.data.spans import Array, Spans

LONG_RUN = 500  # rows, from which copying a run whole is faster than row by row
MIN_FALLS = 4  # fewer, with no rise between them, may be chance


def as_numbers(times: pl.Series) -> Array:
    """Converts times to numbers in the same order. `to_physical` would cost a query, even for one row."""
    return (times if times.dtype.is_float() else times.cast(pl.Int64)).to_numpy()


def sort_into_sequences(frame: pl.DataFrame, ids: list[str], time: str | None) -> tuple[pl.DataFrame, Array]:
    """Returns the rows sorted by id and then by time, and whether each begins a sequence."""
    starts, ranks = _id_runs(frame, ids)
    lengths = np.diff(starts, append=frame.height)
    if (ranks[1:] < ranks[:-1]).any():
        order = np.argsort(ranks, kind="stable")
        starts, ranks, lengths = starts[order], ranks[order], lengths[order]
        frame = _concat_runs(frame, starts, lengths)
    first = np.zeros(frame.height, bool)
    first[(np.cumsum(lengths) - lengths)[np.append(True, ranks[1:] != ranks[:-1])]] = True
    if time:
        times = as_numbers(frame[time])
        if ((times[1:] < times[:-1]) & ~first[1:]).any():
            ties = pl.Series(" tie", _order_of_ties(times, first))
            frame = frame.sort(pl.Series(np.repeat(ranks, lengths)), time, ties)
    return frame, first


def _order_of_ties(times: Array, first: Array) -> Array:
    """Returns the file's order, reversed in a sequence that is written newest first."""
    starts, rows = np.flatnonzero(first), np.arange(len(first))
    rises = np.logical_or.reduceat(np.append(False, times[1:] > times[:-1]) & ~first, starts)
    falls = np.add.reduceat(np.append(False, times[1:] < times[:-1]) & ~first, starts, dtype=np.int64)
    newest_first = (falls >= MIN_FALLS) & ~rises
    return np.where(np.repeat(newest_first, np.diff(starts, append=len(first))), -rows, rows)


def _id_runs(frame: pl.DataFrame, ids: list[str]) -> tuple[Array, Array]:
    """Returns where each run of one id starts, and that id's rank.

    Ids rank as text, so that neither the file's order nor its format changes what is learned.
    """
    changes = np.zeros(frame.height, bool)
    changes[0] = True
    for name in ids:
        changes[1:] |= (frame[name][1:] != frame[name][:-1]).to_numpy()
    starts = np.flatnonzero(changes)
    if len(starts) == 1:
        return starts, np.zeros(1, np.uint8)
    runs = frame.select(pl.col(ids)).filter(changes).cast(pl.String)
    ranked = runs.unique().sort(ids).with_row_index(" rank")
    ranks = runs.join(ranked, on=ids, maintain_order="left")[" rank"].to_numpy()
    # NumPy sorts small integers in linear time.
    return starts, ranks.astype(np.min_scalar_type(ranked.height))


def _concat_runs(frame: pl.DataFrame, starts: Array, lengths: Array) -> pl.DataFrame:
    if lengths.mean() < LONG_RUN:
        return frame[Spans(np.empty(0), starts, lengths).steps()]
    return pl.concat(map(frame.slice, starts.tolist(), lengths.tolist()), rechunk=True)
