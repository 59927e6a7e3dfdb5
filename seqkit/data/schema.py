"""What a table's columns mean, worked out once from the training file and stored in the run."""

from dataclasses import dataclass
from typing import Literal, Self

import polars as pl
from pydantic import BaseModel

from seqkit.data import columns
from seqkit.data.columns import Kind
from seqkit.data.spacing import Spacing
from seqkit.data.times import TimeFormat, holds_dates
from seqkit.errors import UserError, listed, quoted
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note
from seqkit.recipe.keys import Data, Layout

RULES = ("time", "id", "random")  # any other `data.split` is a column


@dataclass(frozen=True)
class Needs:
    """What a task asks of its data."""

    target: Literal["category", "number"] | None
    series: bool = False  # rows lie on a grid of times, and the targets' past is read too
    prose: bool = False  # the data is text that is its own target


class Schema(BaseModel):
    layout: Layout
    id: list[str] = []
    time: TimeFormat | None = None
    spacing: Spacing | None = None
    inputs: dict[str, Kind]
    targets: dict[str, Kind] = {}
    window: int | None = None
    series: bool = False
    prose: bool = False

    @property
    def every_row(self) -> bool:
        """Whether an example ends at each row, and not just at the last of each sequence."""
        return self.layout != "steps" or self.series or self.window is not None

    @property
    def keys(self) -> list[str]:
        """The columns that an answer begins with."""
        by_step = self.time and self.layout == "steps" and self.every_row
        return [*self.id, self.time.name] if self.time and by_step else self.id

    def read_options(self) -> ReadOptions:
        spelled = [
            name for name, kind in (self.inputs | self.targets).items() if kind in ("category", "text")
        ]
        lines = self.prose or list(self.inputs.values()) == ["text"]
        return ReadOptions(as_text=frozenset([*self.id, *spelled]), prose=lines)

    @classmethod
    def infer(cls, table: Table, keys: Data, needs: Needs) -> Self:
        ids, time, targets, inputs = (_named(table, keys, key) for key in ("id", "time", "target", "inputs"))
        split = [] if keys.split in (None, *RULES) else _named(table, keys, "split")
        layout = keys.layout or _default_layout(table, keys, needs, ids)
        _check_layout(layout, keys, needs)
        if layout == "steps" and not needs.prose and "time" not in keys.model_fields_set:
            time = _date_column(table, [*ids, *targets, *inputs])
        taken = [*ids, *time, *split]
        if needs.target and not targets:
            targets = _default_targets(table, needs, [*taken, *inputs])
        if needs.series:
            inputs = [name for name in inputs if name not in targets]
        _refuse_two_roles({"id": ids, "time": time, "target": targets, "inputs": inputs})
        _refuse_two_roles({"target": targets, "inputs": inputs, "split": split})
        if "inputs" not in keys.model_fields_set:
            inputs = _other_columns(table, [*taken, *targets], may_be_none=needs.series)
        if len(time) > 1 and "time" in (*ids, *targets, *inputs):
            problem = 'the columns under data.time are joined into one called "time". Rename this one.'
            raise table.error(problem, column="time")
        by_step = layout == "steps" and not needs.prose
        return cls(
            layout=layout,
            id=ids,
            time=TimeFormat.infer(table, time, keys.date_format) if time else None,
            inputs=_step_inputs(table, inputs, needs) if by_step else _example_input(table, inputs, needs),
            targets={name: _target_kind(table.frame[name], needs) for name in targets},
            window=None if needs.prose else keys.window,
            series=needs.series,
            prose=needs.prose,
        )


def _named(table: Table, keys: Data, key: str) -> list[str]:
    names = getattr(keys, key)
    found = [columns.require(table, name, f"data.{key}") for name in ([names] if key == "split" else names)]
    return list(dict.fromkeys(found))


def _default_layout(table: Table, keys: Data, needs: Needs, ids: list[str]) -> Layout:
    if needs.prose:
        return "steps" if table.prose else "lines"
    if needs.series or keys.window:
        return "steps"
    whole_sequences = any(dtype.is_nested() for dtype in table.frame.dtypes)
    repeats = ids and not whole_sequences and table.frame.select(ids).n_unique() < table.frame.height
    return "steps" if repeats else "examples"


def _check_layout(layout: Layout, keys: Data, needs: Needs) -> None:
    if needs.prose:
        if layout == "steps" and keys.split not in (None, "time"):
            problem = "running text is split by time: its end is held out. Remove this key"
            raise UserError(
                f"{problem}, or set `layout: lines` if each line is an example.", key="data.split"
            )
    elif layout != "steps" and (needs.series or keys.window):
        reader = "a forecast" if needs.series else "data.window"
        problem = f"{reader} reads each row as a step. Set `layout: steps`, or remove this key."
        raise UserError(problem, key="data.layout")
    elif layout == "lines":
        raise UserError("`lines` is for generating text. Use `examples` or `steps`.", key="data.layout")


def _date_column(table: Table, taken: list[str]) -> list[str]:
    dated = [column.name for column in table.frame if column.name not in taken and holds_dates(column)]
    if len(dated) > 1:
        raise UserError(
            f"{table.source} has dates in {listed(dated)}. Name the column that orders the rows.",
            key="data.time",
        )
    return dated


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


def _example_input(table: Table, names: list[str], needs: Needs) -> dict[str, Kind]:
    kinds = {name: columns.kind_of(table.frame[name], "text") for name in names}
    if len(names) == 1 and table.frame[names[0]].dtype == pl.String and kinds[names[0]] == "number":
        kinds[names[0]] = "text"  # strings of digits
    usable = [
        name for name, kind in kinds.items() if kind == "text" or (kind == "sequence" and not needs.prose)
    ]
    if len(names) == len(usable) == 1:
        return kinds
    if usable:
        problem = f"each row is one example, read from one column, and {table.source} offers {listed(names)}."
        raise UserError(f"{problem} Name one, such as `inputs: {usable[0]}`.", key="data.inputs")
    if needs.prose:
        raise table.error(f"there is no column of text among {listed(table.frame.columns)}.")
    raise table.error(
        "no column holds a sequence (text, or a list of numbers). If each row is one step, set data.id to "
        "the column that tells the sequences apart, or data.window to the number of rows in an example."
    )
