"""Sequences with a label for each step. A lone column of text holds a token in each row."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.data import columns
from seqkit.data.columns import Kind
from seqkit.data.layouts.labelled import Labelled
from seqkit.data.loading.concat import reshaped, stacked
from seqkit.data.rows import STRAND
from seqkit.data.schema import Schema
from seqkit.data.sequences import flatten
from seqkit.errors import UserError, counted
from seqkit.formats.file import load
from seqkit.formats.registry import read, reader_name
from seqkit.formats.table import SEQUENCE, TOKEN, ReadOptions, Table
from seqkit.recipe.keys import Data, Layout
from seqkit.recipe.sources import InMemory, Pair, paths_in

WORDS = r"https?://\S*[\w/]|\d+(?:[.,:]\d+)+|[@#]?\w+(?:['’]\w+)*|\.{2,}|\S"


class TaggedSteps(Labelled, frozen=True):
    name: str = "tagged steps"
    default_tokens = "words"

    def numbered_table(self, keys: Data) -> tuple[Table, Data] | None:
        """The training files and the keys that they imply, if their format itself tells sequences apart."""
        if isinstance(keys.train, Pair | InMemory):
            return None
        paths, names = paths_in(keys.train), frozenset([*keys.id, *keys.inputs, *keys.target])
        tokens = keys.tokens or "words"
        options = ReadOptions(names, tokens=tokens, missing=keys.missing_words, **keys.dialect)
        file = replace(load(paths[0]), encoding=keys.encoding)
        reader = reader_name(file, options if keys.id else replace(options, columns=(), separator=None))
        if reader in ("conll.reader", "conll.conllu") and (keys.columns or keys.separator):
            problem = f"{file.name} is CoNLL, whose columns are found by themselves. Remove this key."
            raise UserError(problem, key="data.columns" if keys.columns else "data.separator")
        if reader not in ("conll.reader", "conll.conllu", "arrays.npz", "json"):
            return None
        table = stacked([_unnest_arrays(read(path, options)) for path in paths])
        if not table.numbering:
            return None
        if keys.id not in ([], [SEQUENCE]):
            raise UserError(f"{table.source} tells its own sequences apart. Remove this key.", key="data.id")
        if TOKEN in table.frame.columns:  # the other columns are annotations, which new text will not have
            keys = keys.with_defaults(inputs=[TOKEN])
        return table, keys.with_defaults(time=[]).model_copy(update={"id": [SEQUENCE]})

    def input_kinds(self, table: Table, names: list[str], keys: Data, layout: Layout) -> dict[str, Kind]:
        kinds = super().input_kinds(table, names, keys, layout)
        words = keys.tokens or "category" in kinds.values() or (TOKEN in kinds and table.numbering)
        return dict.fromkeys(kinds, "text") if words and len(kinds) == 1 and not keys.categories else kinds

    def reshape_new_data(self, table: Table, schema: Schema) -> Table:
        return to_step_rows(table, schema)

    def finish_cleaning(self, frame: pl.DataFrame, table: Table, schema: Schema) -> pl.DataFrame:
        if table.numbering and not schema.id:
            frame = frame.with_columns(table.frame[table.numbering].alias(STRAND))
        return super().finish_cleaning(frame, table, schema)

    def examples_overlap(self, schema: Schema) -> bool:
        return False


def to_step_rows(table: Table, schema: Schema) -> Table:
    """Reshapes new data to a row for each step, and gives its format's columns their training names."""
    sentences = table.frame.columns == ["text"] and (table.prose or schema.id or "text" not in schema.inputs)
    table = _tokenize(table, schema) if sentences and schema.tokens else _unnest_arrays(table)
    if not table.numbering:
        return table
    roles = dict.fromkeys(schema.id, SEQUENCE)
    if schema.tokens and TOKEN in table.frame.columns:
        roles |= {name: TOKEN for name in schema.inputs if name not in table.frame.columns}
    frame = table.frame.with_columns(pl.col(format_name).alias(name) for name, format_name in roles.items())
    return replace(table, frame=frame, numbering=schema.id[0] if schema.id else SEQUENCE)


def _tokenize(table: Table, schema: Schema) -> Table:
    """Splits each row's sentence into a row for each token."""
    texts = columns.read(table, "text", "text").str.normalize("NFC")
    tokens = texts.str.extract_all(WORDS if schema.tokens == "words" else r"\S")
    lengths = tokens.list.len().to_numpy()
    if not lengths.any():
        raise table.error("there are no words to tag.")
    steps = tokens.explode(empty_as_null=False).alias(TOKEN)
    return _number_sequences(table, [steps], lengths)


def _unnest_arrays(table: Table) -> Table:
    """Makes a row for each step from `x` of [examples, steps, features], and `y` of [examples, steps]."""
    if "x" not in table.frame.columns or not table.frame["x"].dtype.is_nested():
        return table
    values, lengths = flatten(columns.read(table, "x", "sequence"))
    if not lengths.any():
        raise table.error("there are no steps to tag.")
    steps = [pl.Series(f"x_{place}", feature) for place, feature in enumerate(values.T, 1)]
    if table.label:
        labels = table.frame[table.label]
        width = labels.dtype.size if isinstance(labels.dtype, pl.Array) else 1
        if (lengths != width).any():
            problem = f"an example has {counted(int(lengths.max()), 'step')} but {counted(width, 'label')}."
            raise table.error(f"{problem} Give y as [examples, steps].")
        steps.append(pl.Series(table.label, labels.to_numpy().ravel()))
    return _number_sequences(table, steps, lengths)


def _number_sequences(table: Table, steps: list[pl.Series], lengths: np.ndarray) -> Table:
    origins = np.repeat(np.arange(len(lengths)), lengths)
    numbers = np.cumsum(lengths > 0)[origins] if table.prose else origins + 1  # a blank line is no sentence
    frame = pl.DataFrame([pl.Series(SEQUENCE, numbers), *steps])
    return replace(reshaped(table, frame, origins), prose=False, numbering=SEQUENCE)
