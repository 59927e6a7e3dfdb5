"""From a recipe's files, or a file to predict for, to rows that are ready to encode."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from seqkit.data import columns
from seqkit.data.rows import GROUP, PART, PART_NAMES, STRAND, TEST, TRAIN, VALIDATION, Rows, arrange, clean
from seqkit.data.schema import RULES, Needs, Schema
from seqkit.data.series import on_grid
from seqkit.data.spacing import Spacing
from seqkit.data.splits import check_stated, split
from seqkit.errors import UserError
from seqkit.formats.reading import read
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note
from seqkit.recipe.keys import Data


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    rows: Rows  # all three parts
    keys: Data  # the recipe's, with what was worked out filled in


def load_dataset(keys: Data, needs: Needs) -> Dataset:
    table = _training_table(keys, needs)
    if table.frame.is_empty():
        raise table.error("there are no rows.")
    schema = Schema.infer(table, keys, needs)
    if keys.split not in (None, *RULES):
        keys = keys.model_copy(update={"split": _rule_or_column(table, schema, str(keys.split))})
    frame = _training_frame(table, schema, keys)
    for part, source in ((VALIDATION, keys.validation), (TEST, keys.test)):
        if isinstance(source, Path):
            held_out = clean(read(source, schema.read_options()), schema, with_targets=True)
            frame = _join(frame, held_out, schema, part)
    rows = arrange(frame, schema, " and ".join(dict.fromkeys(map(str, keys.files))))
    if schema.time and schema.layout == "steps":
        training = rows if frame[PART].max() == TRAIN else rows.where(rows.part == TRAIN)
        spacing = Spacing.infer(training.frame[schema.time.name], training.first)
        schema = schema.model_copy(update={"spacing": spacing})
    rows, rule = split(_regular(rows, schema), schema, keys)
    stated_without_test = rule == keys.split and "test" not in keys.model_fields_set and TEST not in rows.part
    understood = {
        "layout": schema.layout,
        "id": schema.id,
        "time": schema.time.columns if schema.time else [],
        "target": list(schema.targets),
        "inputs": list(schema.inputs),
        "split": rule,
        "validation": keys.validation,
        "test": 0 if stated_without_test else keys.test,
    }
    return Dataset(schema, rows, keys.model_copy(update=understood))


def load_rows(table: Table, schema: Schema, with_targets: bool) -> Rows:
    """A file alone, to predict for or to score."""
    frame = clean(table, schema, with_targets).with_columns(pl.lit(TEST, pl.Int8).alias(PART))
    return _regular(arrange(frame, schema, table.source), schema)


def _regular(rows: Rows, schema: Schema) -> Rows:
    return on_grid(rows, schema) if schema.series else rows


def _training_table(keys: Data, needs: Needs) -> Table:
    spelled = [
        *keys.id,
        *([keys.split] if keys.split else []),
        *(keys.target if needs.target == "category" else []),
        *(keys.inputs if keys.tokens else []),
    ]
    table = read(keys.train, ReadOptions(frozenset(spelled), needs.prose))
    found = frozenset(columns.find(table, name) or name for name in spelled)
    # Where the recipe spells a name another way, its cells were read as numbers and lost their spelling.
    return table if found == set(spelled) else read(keys.train, ReadOptions(found, needs.prose))


def _rule_or_column(table: Table, schema: Schema, name: str) -> str:
    """Naming the time column or the id column means the rule of that name."""
    named = [columns.find(table, name)]
    if schema.time and named == schema.time.columns:
        return "time"
    return "id" if named == schema.id else name


def _training_frame(table: Table, schema: Schema, keys: Data) -> pl.DataFrame:
    frame = clean(table, schema, with_targets=True).with_columns(pl.lit(TRAIN, pl.Int8).alias(PART))
    if keys.split in (None, *RULES):
        return frame
    name = columns.require(table, str(keys.split), "data.split")
    check_stated(table, name)
    return frame.with_columns(columns.labels(table, name).alias(GROUP))


def _join(frame: pl.DataFrame, held_out: pl.DataFrame, schema: Schema, part: int) -> pl.DataFrame:
    if STRAND not in frame.columns:
        frame = frame.with_columns(pl.lit(TRAIN, pl.Int8).alias(STRAND))
    for name, kind in schema.inputs.items():
        if kind == "sequence" and frame[name].dtype != held_out[name].dtype:
            longest = int(frame[name].list.len().fill_null(0).to_numpy().max())
            problem = columns.wrong_shape(held_out[name], longest, columns.width_of(frame[name]))
            raise UserError(problem, key=f"data.{PART_NAMES[part]}")
    continues = schema.series and not _overlaps(frame.filter(pl.col(STRAND) == TRAIN), held_out, schema)
    if schema.series and not continues:
        note(
            f"The {PART_NAMES[part]} file's times overlap the earlier ones, so it is read as separate series."
        )
    marks = pl.lit(part, pl.Int8).alias(PART), pl.lit(TRAIN if continues else part, pl.Int8).alias(STRAND)
    return pl.concat([frame, held_out.with_columns(marks)], how="diagonal_relaxed")


def _overlaps(earlier: pl.DataFrame, later: pl.DataFrame, schema: Schema) -> bool:
    if not schema.time:
        return False
    series = [pl.col(name).cast(pl.String) for name in schema.id] or [pl.lit(0).alias(" all")]
    ends = earlier.group_by(series).agg(pl.col(schema.time.name).max().alias(" end"))
    begins = later.group_by(series).agg(pl.col(schema.time.name).min().alias(" begin"))
    both = ends.join(begins, on=schema.id or " all")
    return bool((both[" begin"] <= both[" end"]).any())
