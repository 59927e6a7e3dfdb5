"""Reading a recipe's files into one table."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from seqkit.data import columns
from seqkit.data.layouts.base import TaskLayout
from seqkit.data.loading.concat import stacked, without_empty_rows
from seqkit.data.loading.infer_wide import infer_wide
from seqkit.data.loading.target_file import has_ids, paired
from seqkit.data.loading.wide import VALUE, Wide
from seqkit.data.rows import PART_NAMES
from seqkit.data.splits import SPELLINGS
from seqkit.data.time.infer_time import find_time_columns
from seqkit.data.time.parse import holds_dates
from seqkit.errors import counted, quoted
from seqkit.formats.arrays.conversion import array_to_table
from seqkit.formats.registry import read
from seqkit.formats.table import FILE, ON_DISK, ReadOptions, Table
from seqkit.notes import note
from seqkit.recipe.keys import Data
from seqkit.recipe.sources import Pair, Source, items_to_read


def training_table(keys: Data, task_layout: TaskLayout) -> tuple[Table, Data, Wide | None]:
    """Returns the table, the keys with any id that the files imply, and the columns of a wide layout."""
    if numbered := task_layout.numbered_table(keys):
        return *numbered, None
    tables = read_tables(keys.train, lambda path: _read_training_file(path, keys, task_layout))
    wide = None
    if keys.layout == "wide":
        flat = [table.frame.drop(pl.selectors.nested()) for table in tables]
        whole = replace(tables[0], frame=pl.concat(flat, how="diagonal_relaxed"))
        stated, keys = keys.split, task_layout.with_subject_split(whole, keys)
        wide = infer_wide(tables, keys, series=task_layout.predicts_each_row)
        if keys.split != stated and not wide.id:  # the subject is then all that names a row
            wide.id, wide.others = [str(keys.split)], keys.time
        tables, keys = [wide.gather(table) for table in tables], keys.model_copy(update={"id": wide.id})
        if keys.inputs:  # which may name the steps
            keys = keys.model_copy(update={"inputs": [] if wide.series else [VALUE]})
    elif len(tables) > 1 and not keys.id and _each_is_a_sequence(tables, keys, task_layout):
        keys = keys.model_copy(update={"id": [FILE]})
    return joined(keys.train, tables, keys, task_layout.target), keys, wide


def read_tables(source: Source, reader: Callable[[object], Table]) -> list[Table]:
    return [reader(path) for path in items_to_read(source.inputs if isinstance(source, Pair) else source)]


def joined(source: Source, tables: list[Table], keys: Data, target: str | None) -> Table:
    """Concatenates the tables and adds any target file's columns. `target` is the target's kind."""
    tables = add_file_column(tables) if keys.id == [FILE] else tables
    if not isinstance(source, Pair):
        return stacked(tables)
    text = target == "text"
    options = ReadOptions(
        frozenset(keys.id),
        text,
        decimal=keys.decimal,
        encoding=keys.encoding,
        missing=keys.missing_words,
        transcribed=text,
    )
    targets = [
        _read_targets(path, options, text or target == "category") for path in items_to_read(source.target)
    ]
    if len(tables) != len(targets) or tables[0].numbering or has_ids(targets[0], keys):
        return paired(stacked(tables), stacked(targets), keys)
    # File by file, since a row too many in one and too few in another would leave the total right.
    return stacked([paired(*pair, keys) for pair in zip(tables, targets, strict=True)])


def add_file_column(tables: list[Table]) -> list[Table]:
    """Adds the file's name as the column "file" to each table that has no such column."""
    names = [Path(table.source).name for table in tables]
    if len(set(names)) < len(names):
        names = [table.source for table in tables]
    return [
        table
        if columns.find(table, FILE)
        else replace(table, frame=table.frame.with_columns(file=pl.lit(name)))
        for table, name in zip(tables, names, strict=True)
    ]


def _read_targets(path: object, options: ReadOptions, labels: bool) -> Table:
    table = read(path, options)
    if table.prose:
        return table
    if labels and table.frame.dtypes == [ON_DISK]:
        values = np.load(table.source, mmap_mode="r")
        if values.size == len(values):  # labels saved as [examples, 1]
            return array_to_table(values.ravel(), None, table.source)
    first = table.frame.to_series()
    header_is_label = first.dtype == pl.String and first.name in first
    if table.frame.width == 1 and (header_is_label or not table.named):
        options = replace(options, columns=("target",))
    elif not labels:
        return without_empty_rows(table)
    as_text_names = options.as_text | {*table.frame.columns, *options.columns} if labels else options.as_text
    return without_empty_rows(read(path, replace(options, as_text=frozenset(as_text_names))))


def _read_training_file(path: object, keys: Data, task_layout: TaskLayout) -> Table:
    as_text_names = {
        *keys.id,
        *keys.categories,
        *([keys.split] if keys.split else []),
        *(keys.target if task_layout.target in ("category", "text") else []),
        *(keys.inputs if keys.tokens else []),
    }
    prose = task_layout.reads_plain_text(keys) and not (keys.columns or keys.separator)
    options = ReadOptions(
        frozenset(as_text_names),
        prose,
        **keys.dialect,
        missing=keys.missing_words,
        transcribed=task_layout.target == "text",
    )
    table = read(path, options)
    found = frozenset(columns.find(table, name) or name for name in as_text_names)
    if found != as_text_names:  # the recipe spells a name another way, so its cells were read as numbers
        table = read(path, replace(options, as_text=found))
    if table.frame.is_empty():
        raise table.error("there are no rows.")
    if isinstance(keys.train, Path | list) and Path(table.source).is_dir() and table.label == "label":
        _check_class_folders(table)
    return without_empty_rows(table)


def _check_class_folders(table: Table) -> None:
    labels = table.frame["label"].drop_nulls().unique().sort()
    deeper = table.frame[FILE].filter(table.frame[FILE].str.count_matches("/") > 1)
    if all(label.lower() in SPELLINGS for label in labels) and (len(labels) > 1 or len(deeper)):
        keys = (f"`{PART_NAMES[SPELLINGS[one.lower()]]}: {Path(table.source, one)}`" for one in labels)
        raise table.error(f"its subfolders are parts of a split, and not classes. Set {' and '.join(keys)}.")
    if len(deeper):
        note(
            f"only the first folder is the label of {counted(len(deeper), 'file')} "
            f"further down, such as {quoted(deeper[0])}.",
            table.source,
        )


def _each_is_a_sequence(tables: list[Table], keys: Data, task_layout: TaskLayout) -> bool:
    """Whether files hold steps, with no dates to join them by."""
    table = tables[0]
    if keys.layout not in (None, "steps") or columns.find(table, FILE):
        return False
    time = keys.time if "time" in keys.model_fields_set else find_time_columns(table.frame, []).time
    if len(time) > 1 or keys.date_format or any(holds_dates(column) for column in table.frame):
        return False
    return task_layout.files_are_sequences(tables, keys, time)
