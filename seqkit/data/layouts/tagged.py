"""Sequences with a label for each step. A lone column of text holds a token in each row."""

import polars as pl

from seqkit.data.columns import Kind
from seqkit.data.layouts.labelled import Labelled
from seqkit.data.loading.token_rows import in_steps, numbered_table
from seqkit.data.rows import STRAND
from seqkit.data.schema import Schema
from seqkit.formats.table import TOKEN, Table
from seqkit.recipe.keys import Data, Layout


class TaggedSteps(Labelled, frozen=True):
    name: str = "tagged steps"
    default_tokens = "words"

    def numbered_table(self, keys: Data) -> tuple[Table, Data] | None:
        return numbered_table(keys)

    def input_kinds(self, table: Table, names: list[str], keys: Data, layout: Layout) -> dict[str, Kind]:
        kinds = super().input_kinds(table, names, keys, layout)
        words = keys.tokens or "category" in kinds.values() or (TOKEN in kinds and table.numbering)
        return dict.fromkeys(kinds, "text") if words and len(kinds) == 1 and not keys.categories else kinds

    def reshape_new_data(self, table: Table, schema: Schema) -> Table:
        return in_steps(table, schema)

    def finish_cleaning(self, frame: pl.DataFrame, table: Table, schema: Schema) -> pl.DataFrame:
        if table.numbering and not schema.id:
            frame = frame.with_columns(table.frame[table.numbering].alias(STRAND))
        return super().finish_cleaning(frame, table, schema)

    def examples_overlap(self, schema: Schema) -> bool:
        return False
