"""`layout: wide`: a sequence of numbers across each row."""

import re
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from seqkit.data import columns
from seqkit.data.reshaped import reshaped
from seqkit.data.sequences import flatten
from seqkit.data.spans import Array
from seqkit.errors import counted, quoted
from seqkit.formats.margins import names_a_total
from seqkit.formats.table import Table
from seqkit.notes import note
from seqkit.recipe.keys import Data

VALUE = "value"
SERIES = "series"  # the id of rows that have none: their number


class Wide(BaseModel):
    features: int
    series: bool  # each row becomes rows of steps, and not one example
    id: list[str]
    targets: list[str]
    others: list[str]  # any further columns that are no part of the sequence
    width: int
    last: str  # the name of the training file's last column

    @classmethod
    def infer(cls, table: Table, keys: Data, series: bool) -> Self:
        ids, frame = keys.id, table.frame
        targets = [] if series else keys.target or ([table.label] if table.label else [])
        others = [*keys.time, *([keys.split] if keys.split else [])]
        named = {columns.find(table, name) for name in (*targets, *others)}
        texts = [
            one.name for one in frame if one.name not in named and columns.kind_of(one, "text") == "text"
        ]
        if not ids and texts == frame.columns[:1] and (series or targets):
            ids = texts
        return cls(
            features=keys.features,
            series=series,
            id=ids or ([SERIES] if series else []),
            targets=targets,
            others=others,
            width=frame.width,
            last=frame.columns[-1],
        )

    def gather(self, table: Table, with_targets: bool = True) -> Table:
        """The table with its numbers in one column of sequences or, for series, in rows of steps."""
        names = [VALUE] if self.features == 1 else [f"{VALUE}_{at + 1}" for at in range(self.features)]
        if self.series and set(table.frame.columns) == {*self.id, *names}:
            return table
        apart = self._apart(table, with_targets)
        values, lengths = self._values(table, [name for name in table.frame.columns if name not in apart])
        kept = [table.frame[own].alias(name) for own, name in apart.items()]
        if not self.series:
            steps = pl.Series(VALUE, values, pl.Array(pl.Float32, self.features))
            spans = pl.DataFrame({"end": np.cumsum(lengths), "length": lengths})
            cells = pl.lit(steps.implode()).list.slice(pl.col("end") - pl.col("length"), pl.col("length"))
            frame = pl.DataFrame([*kept, spans.select(cells.alias(VALUE)).to_series()])
            return replace(table, frame=frame, label=apart.get(table.label or ""))
        frame = pl.DataFrame(kept)
        if self.id == [SERIES] and SERIES not in frame.columns:
            frame = pl.DataFrame([*kept, pl.Series(SERIES, np.arange(len(lengths)) + 1).cast(pl.String)])
        ids = [apart[columns.require(table, name, "the id")] for name in self.id if name not in frame.columns]
        for row in frame.select(ids or self.id).is_duplicated().arg_true().tail(1):
            raise table.error("this id is on an earlier row too. Give each series one row.", row)
        if empty := int((lengths == 0).sum()):
            note(f"{table.source}: left out {counted(empty, 'series', 'series')} with no values.")
        origins = np.repeat(np.arange(len(lengths)), lengths)
        channels = [pl.Series(name, values[:, at], nan_to_null=True) for at, name in enumerate(names)]
        return reshaped(replace(table, label=None), frame[origins].with_columns(channels), origins)

    def _apart(self, table: Table, with_targets: bool) -> dict[str, str]:
        """The columns outside the sequence: from the table's name for each to the recipe's."""
        found = {name: columns.find(table, name) for name in (*self.id, *self.others, *self.targets)}
        for name in self.targets:
            if table.label:
                found[name] = found[name] or table.label
            elif re.fullmatch(r"column_\d+", name) and table.frame.width != self.width:
                # With no header, a file of another width does not say where its target is.
                if not with_targets:
                    found[name] = None
                    note(f"{table.source} differs in width from training, and was read as having no target.")
                elif name == self.last:
                    found[name] = table.frame.columns[-1]
        return {own: name for name, own in found.items() if own}

    def _values(self, table: Table, names: list[str]) -> tuple[Array, Array]:
        """(all steps, features), and each row's number of steps."""
        if not names:
            raise table.error("`layout: wide` needs columns of numbers besides the id and the target.")
        if self.series and (total := next(filter(names_a_total, names), None)):
            raise table.error(f"{quoted(total)} would be read as a step of each series. Remove this column.")
        if len(names) == 1 and table.frame[names[0]].dtype.is_nested():
            values, lengths = flatten(columns.read(table, names[0], "sequence"))
            cells, counts = values.ravel(), lengths * values.shape[1]
        else:
            for name in (one.name for one in table.frame.select(names) if one.dtype == pl.String):
                if table.frame[name].count() and not table.frame[name].cast(float, strict=False).count():
                    problem = f"{quoted(name)} holds text, and `layout: wide` reads numbers across each row."
                    raise table.error(f"{problem} Name it under data.id or data.target, or remove it.")
            grid = pl.DataFrame([columns.numbers(table, name) for name in names]).to_numpy()
            filled = ~np.isnan(grid)
            counts = np.where(filled.any(axis=1), len(names) - filled[:, ::-1].argmax(axis=1), 0)
            cells = grid[np.arange(len(names)) < counts[:, None]]
        for row in np.flatnonzero(counts % self.features)[:1]:
            problem = (
                f"found {counted(int(counts[row]), 'number')}, which do not make steps of {self.features}."
            )
            raise table.error(f"{problem} Check the row, data.features and data.target.", int(row))
        return cells.reshape(-1, self.features), counts // self.features
