"""Sequences that stay in their .npy files, and are read a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from seqkit.data.spans import Array, Spans
from seqkit.formats.arrays.conversion import split_sequences
from seqkit.formats.arrays.npy import ArrayOnDisk
from seqkit.formats.table import ON_DISK

MAX_IN_MEMORY = 1 << 25  # numbers; so few are quicker to read once, and then outlive their file


@dataclass(frozen=True)
class StoredSpans(Spans):
    """`values` has no steps and gives only dtype and width. `starts` count from each example's start."""

    arrays: list[ArrayOnDisk]
    places: Array  # (spans, 2): which array, and which example in it
    mend: Callable[[Spans], object] = lambda whole: None  # fills missing values in whole examples, in place

    @classmethod
    def of_column(cls, column: pl.Series) -> Self:
        cells = column.struct.unnest()
        path, saved, example = cells.columns
        files = cells.select(path, saved).unique(maintain_order=True).with_row_index()
        arrays = [ArrayOnDisk.open(Path(name), time) for _, name, time in files.iter_rows()]
        places = (
            cells.join(files, on=[path, saved], maintain_order="left").select("index", example).to_numpy()
        )
        lengths = np.array([array.shape[1] for array in arrays])[places[:, 0]]
        template = np.empty((0, arrays[0].shape[2]), np.result_type(*(array.float_type for array in arrays)))
        return cls(template, np.zeros_like(lengths), lengths, arrays, places)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, starts=self.starts[rows], lengths=self.lengths[rows], places=self.places[rows])

    def padded(self, width: int | None = None, fill: int = 0) -> Array:
        return self._read().padded(width, fill)

    def copied(self) -> Spans:
        read = self._read()
        if self.lengths.sum() == len(read.values) and (np.diff(read.starts) > 0).all():
            return read
        return read.copied()

    def _read(self) -> Spans:
        order = np.argsort(self.places[:, 0], kind="stable")
        which, counts = np.unique(self.places[:, 0], return_counts=True)
        blocks = [
            self.arrays[at].read(self.places[rows, 1], self.values.dtype)
            for at, rows in zip(which, np.split(order, np.cumsum(counts)), strict=False)
        ]
        steps = [block.reshape(-1, block.shape[2]) for block in blocks]
        whole = Spans.packed(
            steps[0] if len(steps) == 1 else np.concatenate([self.values, *steps]),
            np.repeat([block.shape[1] for block in blocks], counts).astype(np.int64),
        )
        self.mend(whole)
        return Spans(whole.values, whole.starts[np.argsort(order)] + self.starts, self.lengths)


def load_small_columns(frame: pl.DataFrame) -> pl.DataFrame:
    stored = {name: StoredSpans.of_column(frame[name]) for name in _on_disk(frame)}
    return _load(frame, [name for name, spans in stored.items() if spans.numbers <= MAX_IN_MEMORY])


def unify_storage(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Loads each column that is not on disk in every frame, so that the frames can be concatenated."""
    everywhere = set.intersection(*(set(_on_disk(frame)) for frame in frames))
    return [_load(one, [name for name in _on_disk(one) if name not in everywhere]) for one in frames]


def _on_disk(frame: pl.DataFrame) -> list[str]:
    return [name for name, dtype in frame.schema.items() if dtype == ON_DISK]


def _load(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    for name in names:
        spans = StoredSpans.of_column(frame[name]).copied()
        frame = frame.with_columns(split_sequences(spans.values, spans.lengths).alias(name))
    return frame
