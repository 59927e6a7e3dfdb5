"""Text that is its own target: running text, or an example on each line."""

from itertools import pairwise

import numpy as np
import polars as pl

from seqkit.data.columns import Kind
from seqkit.data.layouts.base import TaskLayout
from seqkit.data.layouts.labelled import sole_input
from seqkit.data.rows import PART, POSITION, TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.splits import SplitSizes, word_end
from seqkit.errors import UserError, listed
from seqkit.formats.table import Table
from seqkit.recipe.keys import Data, Layout


class PlainText(TaskLayout, frozen=True):
    name: str = "plain text"
    predicts_each_row = False
    self_supervised = True
    continues_input = True
    plain_text = True

    def validate_keys(self, keys: Data) -> Data:
        if keys.layout == "wide":
            raise UserError("`wide` is for numbers. Use `lines`, or remove this key.", key="data.layout")
        return keys

    def reads_plain_text(self, keys: Data) -> bool:
        return True

    def files_are_sequences(self, tables: list[Table], keys: Data, time: list[str]) -> bool:
        return False

    def row_layout(self, table: Table, keys: Data, ids: list[str]) -> Layout:
        layout = keys.layout or ("steps" if table.prose else "lines")
        if layout == "steps" and keys.split not in (None, "time"):
            raise UserError(
                "running text is split by time: its end is held out. Remove this key, "
                "or set `layout: lines` if each line is an example.",
                key="data.split",
            )
        return layout

    def is_running_text(self, layout: Layout) -> bool:
        return layout == "steps"

    def default_targets(self, table: Table, keys: Data, taken: list[str], calendar: list[str]) -> list[str]:
        return []

    def input_kinds(self, table: Table, names: list[str], keys: Data, layout: Layout) -> dict[str, Kind]:
        if kinds := sole_input(table, names, ("text",), media=False):
            return kinds
        raise table.error(f"there is no column of text among {listed(table.frame.columns)}.")

    def finish_cleaning(self, frame: pl.DataFrame, table: Table, schema: Schema) -> pl.DataFrame:
        return frame.filter(pl.first().str.strip_chars() != "") if table.prose else frame

    def custom_split(self, rows: Rows, schema: Schema, cuts: SplitSizes) -> Rows | None:
        """Cuts a validation row and a test row from the end of running text, which is one row."""
        if not schema.running_text:
            return None
        [name] = schema.inputs
        training = rows.frame.filter(pl.col(PART) == TRAIN)
        text = "\n".join(training[name])
        validation, test = map(int, cuts.sizes(len(text)))
        bounds = [0, max(len(text) - validation - test, 0), max(len(text) - test, 0), len(text)]
        bounds[1:3] = [word_end(text, at) for at in bounds[1:3]]
        texts = [text[start:end] for start, end in pairwise(bounds)]
        pieces = pl.DataFrame({name: texts, PART: np.arange(3, dtype=np.int8)})
        frame = pl.concat([pieces, rows.frame.filter(pl.col(PART) != TRAIN).select(name, PART)])
        frame = frame.filter(pl.col(name) != "").with_row_index(POSITION)
        return Rows(frame, np.ones(frame.height, bool), rows.source)

    def default_split(self, rows: Rows, schema: Schema) -> str:
        return "time" if schema.running_text else super().default_split(rows, schema)

    def examples_overlap(self, schema: Schema) -> bool:
        return schema.running_text
