"""`{inputs: FILE, target: FILE}`: joining a target file to its inputs."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.data import columns
from seqkit.data.layouts.labelled import LabelledExamples
from seqkit.data.leakage.subjects import find_subject, named_as_subject
from seqkit.data.loading.concat import Reshaped
from seqkit.data.loading.media_targets import match_by_file_name
from seqkit.data.spans import Array
from seqkit.data.spelling_variants import normalized
from seqkit.data.time.infer_time import find_clocks
from seqkit.data.time.parse import TimeFormat
from seqkit.errors import UserError, counted, listed, quoted
from seqkit.formats.table import Table
from seqkit.notes import collecting, note
from seqkit.recipe.keys import Data


def paired(inputs: Table, targets: Table, keys: Data) -> Table:
    inputs, targets = _without_blank_end(inputs, targets)
    if not has_ids(targets, keys):
        inputs, targets = match_by_file_name(inputs, targets, keys.target)
    if keys.id and "time" not in keys.model_fields_set:
        keys = keys.model_copy(update={"time": _inferred_time(inputs, keys)})
    names = _target_columns(inputs, targets, keys)
    origins = _target_rows(inputs, targets, keys)
    picked = pl.Series(origins).replace(-1, None)
    subjects = _subject_columns(inputs, targets, keys, set(names.values()))
    frame = inputs.frame.with_columns(
        targets.frame[file_name].gather(picked).alias(name) for name, file_name in names.items()
    )
    if subjects:
        frame = frame.with_columns(targets.frame[subjects[0]].gather(picked))
    if subjects and keys.id:  # an id's target stands on its last row alone
        ids = _ids(inputs, keys.id).get_columns()
        frame = frame.with_columns(pl.col(subjects[0]).drop_nulls().first().over(ids))

    def locate(problem: str, row: int, column: str | None) -> UserError:
        if column in names and origins[row] >= 0:
            return targets.error(problem, int(origins[row]), names[column])
        return inputs.error(problem, row, column)

    return Reshaped(
        frame,
        inputs.source,
        next(iter(names)) if len(names) == 1 else None,
        folder=inputs.folder,
        locate=locate,
    )


def _subject_columns(inputs: Table, targets: Table, keys: Data, used: set[str]) -> list[str]:
    """Returns the target file's extra column to split by, if any, and notes the others as unused."""
    extra = [name for name in targets.frame.columns if name not in used and not columns.find(inputs, name)]
    if keys.split:
        subjects = [name for name in extra if name == columns.find(targets, keys.split)]
    else:
        by_row = keys.model_copy(update={"id": [], "inputs": [""], "target": sorted(used), "window": None})
        labels = LabelledExamples(target="category")
        found = find_subject(targets, by_row, labels) if extra and not keys.window else None
        subjects = [name for name in extra if name == found and named_as_subject(name)]
    if unused := [name for name in extra if name not in subjects]:
        note(f"left out {listed(unused)}, since a target file gives no inputs.", targets.source)
    return subjects


def has_ids(targets: Table, keys: Data) -> bool:
    return 0 < len(keys.id) < targets.frame.width and all(columns.find(targets, name) for name in keys.id)


def _without_blank_end(*tables: Table) -> list[Table]:
    """Lines are matched one by one, empty ones too, up to the last that holds anything in either file."""
    ends = [
        len("\n".join(table.frame["text"]).rstrip().split("\n")) if table.prose else table.frame.height
        for table in tables
    ]
    return [replace(table, frame=_lines(table).head(max(ends))) for table in tables]


def _lines(table: Table) -> pl.DataFrame:
    """A final newline begins no line."""
    return table.frame[:-1] if table.prose and table.frame[-1, 0] == "" else table.frame


def _target_columns(inputs: Table, targets: Table, keys: Data) -> dict[str, str]:
    """Maps each target's name to the target file's name for it."""
    shared = {columns.find(targets, name) for name in (*keys.id, *keys.time)}
    candidates = [name for name in targets.frame.columns if name not in shared or targets.frame.width == 1]
    candidates = [targets.label] if targets.label else candidates
    if len(candidates) == 1 >= len(keys.target):
        nameless = candidates[0] in ("x", *inputs.frame.columns)
        return {(keys.target or ["target" if nameless else candidates[0]])[0]: candidates[0]}
    if not keys.target:
        problem = f"name the column to predict. {targets.source} has {listed(targets.frame.columns)}."
        raise UserError(problem, key="data.target")
    return {name: columns.require(targets, name, "data.target") for name in keys.target}


def _target_rows(inputs: Table, targets: Table, keys: Data) -> Array:
    """Returns for each input row the row that holds its target, or -1."""
    rows, given = inputs.frame.height, targets.frame.height
    by_id = has_ids(targets, keys)
    if rows == given and not by_id:
        return np.arange(rows)
    found = f"{counted(given, 'target')}, but {inputs.source} has {counted(rows, 'row')}"
    if not keys.id and (inputs.prose or targets.prose):
        raise targets.error(f"found {found}. They are matched in order, so give one line for each.")
    if not keys.id:
        raise targets.error(f"found {found}. Give one for each row, or set data.id to give one for each id.")
    ids = _ids(inputs, keys.id)
    if by_id and _ids(targets, keys.id).is_duplicated().any():  # a target for each step
        names = [*keys.id, *(name for name in keys.time if columns.find(targets, name))]
        return _match(
            _with_repeat_index(_ids(inputs, names)),
            _with_repeat_index(_ids(targets, names)),
            inputs,
            targets,
        )
    steps = ids.with_columns(_times(inputs, keys).alias(" time")).with_row_index(" row")
    last = pl.col(" row").sort_by(" time", " row").last()
    ends = steps.group_by(keys.id, maintain_order=True).agg(last)
    if not by_id and ends.height != given:
        raise targets.error(f"found {found} of {counted(ends.height, 'id')}. Give one for each row or id.")
    origins = np.full(rows, -1)
    origins[ends[" row"].to_numpy()] = (
        _match(ends.drop(" row"), _ids(targets, keys.id), inputs, targets) if by_id else np.arange(given)
    )
    return origins


def _ids(table: Table, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {name: normalized(columns.labels(table, columns.require(table, name, "the id"))) for name in names}
    )


def _with_repeat_index(keys: pl.DataFrame) -> pl.DataFrame:
    return keys.with_columns(pl.int_range(pl.len()).over(keys.columns).alias(" repeat"))


def _match(wanted: pl.DataFrame, given: pl.DataFrame, inputs: Table, targets: Table) -> Array:
    on = wanted.columns
    if len(absent := wanted.join(given, on=on, how="anti", maintain_order="left")):
        problem = f"{counted(len(absent), 'target')} missing for {inputs.source}"
        raise targets.error(f"{problem}, the first for the id {quoted(absent[0, 0])}. Add them.")
    given = given.with_row_index(" row")
    if len(unused := given.join(wanted, on=on, how="anti", maintain_order="left")):
        problem = f"{counted(len(unused), 'target')} with no row in {inputs.source}, and this is the first."
        raise targets.error(f"{problem} Remove them.", unused[0, " row"])
    return wanted.join(given, on=on, maintain_order="left")[" row"].cast(pl.Int64).to_numpy()


def _inferred_time(table: Table, keys: Data) -> list[str]:
    ids = [columns.require(table, name, "the id") for name in keys.id]
    named = (columns.find(table, name) for name in (*keys.target, *keys.inputs, *keys.known))
    return find_clocks(table.frame, ids, list(filter(None, named))).time


def _times(table: Table, keys: Data) -> pl.Series:
    """Returns the times that order the rows, since an id's last row is its latest."""
    names = [columns.require(table, name, "data.time") for name in keys.time]
    if not names:
        return pl.zeros(table.frame.height, eager=True)
    with collecting():  # the times are read again later, and noted then
        return TimeFormat.infer(table, names, keys.date_format).parse(table)
