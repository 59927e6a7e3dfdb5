"""Working out what a training table's columns mean, from the recipe's keys and what the task needs."""

import polars as pl

from seqkit.data import columns
from seqkit.data.columns import Kind
from seqkit.data.leakage.anomaly_labels import columns_of_flags
from seqkit.data.schema import RULES, Needs, Schema
from seqkit.data.time.infer_time import Clocks, find_clocks
from seqkit.data.time.parse import TimeFormat
from seqkit.errors import UserError, listed, quoted
from seqkit.formats.table import TOKEN, Table
from seqkit.notes import note
from seqkit.recipe.keys import Data, Layout


def infer_schema(table: Table, keys: Data, needs: Needs) -> Schema:
    ids, time, targets, inputs = (_named(table, keys, key) for key in ("id", "time", "target", "inputs"))
    split = [] if keys.split in (None, *RULES) else _named(table, keys, "split")
    known = _named(table, keys, "known")
    layout = keys.layout or _default_layout(table, keys, needs, ids)
    if layout == "wide" and not needs.prose:
        layout = "steps" if needs.series else "examples"
    _check_layout(layout, keys, needs)
    clocks = Clocks(time)
    if layout == "steps" and not needs.prose and not table.numbering:
        clocks = _clocks(
            table, keys, ids, time, [*targets, *inputs, *known, *_named(table, keys, "categories")]
        )
    time = clocks.time
    if needs.series and clocks.finer:
        problem = (
            f"the times in {listed(time)} repeat, and {listed(clocks.finer)} is not read as part of them."
        )
        raise UserError(
            f"{problem} Name the columns that make the time, such as [date, hour].", key="data.time"
        )
    taken = [*ids, *time, *split, *clocks.others]
    if needs.unsupervised and "target" not in keys.model_fields_set:
        targets = columns_of_flags(table, [*taken, *inputs])
    if needs.target and not targets and not needs.unsupervised:
        targets = _default_targets(table, needs, [*taken, *inputs, *known, *clocks.calendar])
    if needs.series:
        inputs = [name for name in inputs if name not in targets]
    times = TimeFormat.infer(table, time, keys.date_format) if time else None
    if times and needs.series and times.name not in inputs:
        times = times.with_calendar(table)
    counts = times is not None and (len(time) > 1 or not times.dated)  # a number can be an input too
    _refuse_two_roles({"id": ids, "time": time, "target": targets})
    _refuse_two_roles({"id": ids, "time": [] if counts else time, "target": targets, "inputs": inputs})
    _refuse_two_roles({"target": targets, "inputs": inputs, "split": split})
    _refuse_two_roles({"id": ids, "time": time, "target": targets, "known": known})
    implied_id = _example_ids(table, [*taken, *targets], inputs) if layout == "examples" and not ids else []
    ids, taken = ids or implied_id, [*taken, *implied_id]
    if "inputs" not in keys.model_fields_set:
        inputs = _other_columns(table, [*taken, *targets], may_be_none=needs.series)
    inputs = list(dict.fromkeys([*inputs, *known]))  # their past is read like any other input's
    if len(time) > 1 and "time" in (*ids, *targets, *inputs):
        problem = 'the columns under data.time are joined into one called "time". Rename this one.'
        raise table.error(problem, column="time")
    by_step = layout == "steps" and not needs.prose
    kinds = _step_inputs(table, inputs, needs) if by_step else _example_input(table, inputs, keys, needs)
    for name in _named(table, keys, "categories"):
        if name not in kinds or not by_step:
            problem = f"{quoted(name)} is not an input of rows that are steps, so it cannot be a category."
            raise UserError(problem, key="data.categories")
        kinds[name] = "category"
    if needs.tagged and _holds_tokens(table, kinds, keys):
        kinds = dict.fromkeys(kinds, "text")
    if keys.gaps == "zero" and not time:
        raise UserError("absent rows are found by their times. Set data.time.", key="data.gaps")
    return Schema(
        layout=layout,
        id=ids,
        time=times,
        inputs=kinds,
        targets={name: _target_kind(table.frame[name], needs) for name in targets},
        known=known,
        window=None if needs.prose else keys.window,
        series=needs.series,
        prose=needs.prose,
        stepwise=needs.stepwise,
        unsupervised=needs.unsupervised,
        tagged=needs.tagged,
        tokens=(keys.tokens or "words") if needs.tagged and "text" in kinds.values() else None,
        gaps=keys.gaps,
        missing_words=keys.missing_words,
        missing_numbers=keys.missing_numbers,
        exact_numbers=keys.exact_numbers,
        percentages=[name for name in targets if name in table.found.percentages],
        implied_id=bool(implied_id),
        dialect=keys.dialect,
        separator=table.found.separator,
        decimal=table.found.decimal,
        encoding=table.found.encoding,
    )


def _named(table: Table, keys: Data, key: str) -> list[str]:
    names = getattr(keys, key)
    found = [columns.require(table, name, f"data.{key}") for name in ([names] if key == "split" else names)]
    return list(dict.fromkeys(found))


def _example_ids(table: Table, taken: list[str], inputs: list[str]) -> list[str]:
    """A column called "id" that only names each row, beside the named inputs or a lone other column."""
    others = [name for name in table.frame.columns if name not in (*taken, *inputs)]
    name = columns.find(table, "id")
    if not name or name not in others or not (inputs or len(others) == 2):
        return []
    ids = table.frame[name]
    return [name] if not (ids.dtype.is_nested() or ids.has_nulls()) and ids.is_unique().all() else []


def _default_layout(table: Table, keys: Data, needs: Needs, ids: list[str]) -> Layout:
    if needs.prose:
        return "steps" if table.prose else "lines"
    if needs.series or needs.stepwise or keys.window:
        return "steps"
    if needs.target == "text" and not any(dtype.is_numeric() for dtype in table.frame.drop(ids).dtypes):
        return "examples"  # an id may repeat, with another way to say the same
    whole_sequences = any(dtype.is_nested() for dtype in table.frame.dtypes)
    repeats = ids and not whole_sequences and table.frame.select(ids).n_unique() < table.frame.height
    return "steps" if repeats else "examples"


def _check_layout(layout: Layout, keys: Data, needs: Needs) -> None:
    if needs.prose:
        if layout == "wide":
            raise UserError("`wide` is for numbers. Use `lines`, or remove this key.", key="data.layout")
        if layout == "steps" and keys.split not in (None, "time"):
            problem = "running text is split by time: its end is held out. Remove this key"
            raise UserError(
                f"{problem}, or set `layout: lines` if each line is an example.", key="data.split"
            )
    elif layout != "steps" and (needs.series or needs.stepwise or keys.window):
        reader = "a forecast" if needs.series else "this task" if needs.stepwise else "data.window"
        problem = f"{reader} reads each row as a step. Set `layout: steps`, or remove this key."
        raise UserError(problem, key="data.layout")
    elif layout == "lines":
        raise UserError("`lines` is for generating text. Use `examples` or `steps`.", key="data.layout")


def _clocks(table: Table, keys: Data, ids: list[str], time: list[str], named: list[str]) -> Clocks:
    stated = "time" in keys.model_fields_set
    if stated and not time:
        return Clocks()
    clocks = find_clocks(table.frame, ids, [*named, *filter(None, [table.label])], time or None)
    if clocks.doubt:
        raise UserError(f"{table.source} {clocks.doubt}", key="data.time")
    if not stated and any(table.frame[name].dtype.is_numeric() for name in clocks.time):
        note(f"Took {listed(clocks.time)} as the time. Set `time: []` to read it as a measurement.")
    if clocks.others and "inputs" not in keys.model_fields_set:
        note(f"Left out {listed(clocks.others)}, which tells the time. Name it under data.inputs to use it.")
    return clocks


def _default_targets(table: Table, needs: Needs, taken: list[str]) -> list[str]:
    if table.label:
        return [table.label]
    if needs.series:
        others = [
            name for name in _other_columns(table, taken, may_be_none=False) if table.frame[name].count()
        ]
        if numeric := [name for name in others if columns.kind_of(table.frame[name], "text") == "number"]:
            return numeric
        raise table.error(f"there is no column of numbers to forecast among {listed(table.frame.columns)}.")
    problem = f"name the column to predict. {table.source} has {listed(table.frame.columns)}."
    raise UserError(problem, key="data.target")


def _target_kind(column: pl.Series, needs: Needs) -> Kind:
    assert needs.target
    several = needs.target == "number" and not needs.series and column.dtype.is_nested()
    return "sequence" if several else needs.target


def _refuse_two_roles(roles: dict[str, list[str]]) -> None:
    seen: dict[str, str] = {}
    for key, names in roles.items():
        for name in names:
            if seen.setdefault(name, key) != key:
                problem = f"{quoted(name)} is also under data.{seen[name]}. A column can have only one role."
                raise UserError(problem, key=f"data.{key}")


def _other_columns(table: Table, taken: list[str], may_be_none: bool) -> list[str]:
    others = [name for name in table.frame.columns if name not in taken]
    counters = [name for name in others if columns.is_row_number(table.frame[name])]
    if not counters or (counters == others and not may_be_none):
        return others
    note(f"Left out {listed(counters)}, which only numbers the rows. Name it under data.inputs to use it.")
    return [name for name in others if name not in counters]


def _step_inputs(table: Table, names: list[str], needs: Needs) -> dict[str, Kind]:
    kinds = {name: columns.kind_of(table.frame[name], "category") for name in names}
    for name, kind in kinds.items():
        if kind == "sequence":
            raise table.error(
                "each row holds a whole sequence, but this recipe reads a row as one step, "
                "as forecasting, data.window and `layout: steps` do.",
                column=name,
            )
    if not kinds and not needs.series:
        raise table.error("no column is left for the network to read besides the id, time and target.")
    return kinds


def _holds_tokens(table: Table, kinds: dict[str, Kind], keys: Data) -> bool:
    """Whether the input is a lone column of words, and not of numbers or codes."""
    if len(kinds) != 1 or keys.categories:
        return False
    return bool(keys.tokens) or "category" in kinds.values() or (TOKEN in kinds and bool(table.numbering))


def _example_input(table: Table, names: list[str], keys: Data, needs: Needs) -> dict[str, Kind]:
    kinds = {name: columns.kind_of(table.frame[name], "text") for name in names}
    if len(names) == 1 and table.frame[names[0]].dtype == pl.String and kinds[names[0]] == "number":
        kinds[names[0]] = "text"  # strings of digits
    if needs.prose or keys.tokens:  # the names of files are then the text
        kinds = {name: "text" if kind in columns.MEDIA else kind for name, kind in kinds.items()}
    readable = ("text",) if needs.prose else ("text", "sequence", *columns.MEDIA)
    usable = sorted(
        (name for name in kinds if kinds[name] in readable), key=lambda name: kinds[name] not in columns.MEDIA
    )
    if len(names) == len(usable) == 1:
        return kinds
    if usable:
        problem = f"each row is one example, read from one column, and {table.source} offers {listed(names)}."
        raise UserError(f"{problem} Name one, such as `inputs: {usable[0]}`.", key="data.inputs")
    if needs.prose:
        raise table.error(f"there is no column of text among {listed(table.frame.columns)}.")
    raise table.error(
        "no column holds a sequence (text, or a list of numbers). If the numbers run across each row, set "
        "`layout: wide`. If each row is one step, set data.id to "
        "the column that tells the sequences apart, or data.window to the number of rows in an example."
    )
