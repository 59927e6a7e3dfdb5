"""What a table's columns mean, as the run stores it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, field_validator

from seqkit.data import columns
from seqkit.data.columns import Kind
from seqkit.data.derived_targets import Derived
from seqkit.data.loading.wide import Wide
from seqkit.data.time.frequency import Spacing
from seqkit.data.time.parse import TimeFormat
from seqkit.formats.found import FoundDialect
from seqkit.formats.table import ReadOptions
from seqkit.recipe.keys import Layout, Tokens

RULES = ("time", "id", "random")  # any other `data.split` is a column


@dataclass(frozen=True)
class Needs:
    """What a task asks of its data."""

    target: Literal["category", "number", "text"] | None
    series: bool = False  # rows lie on a grid of times, and the targets' past is read too
    prose: bool = False  # the data is text that is its own target
    stepwise: bool = False  # every row is a step that gets an answer, with no grid of times
    unsupervised: bool = False  # a target only scores the answers, so there need be none
    tagged: bool = False  # each step has a label, and a lone column of text holds a token in each row


class Schema(BaseModel):
    layout: Layout
    id: list[str] = []
    time: TimeFormat | None = None
    spacing: Spacing | None = None
    inputs: dict[str, Kind]
    targets: dict[str, Kind] = {}
    known: list[str] = []  # among the inputs
    window: int | None = None
    series: bool = False
    prose: bool = False
    stepwise: bool = False
    unsupervised: bool = False
    tagged: bool = False
    tokens: Tokens | None = None  # what each row holds, where text is tagged
    gaps: Literal["missing", "zero"] = "missing"
    missing_words: tuple[str, ...] = ()
    missing_numbers: list[float] = []
    exact_numbers: bool = False
    percentages: list[str] = []  # the targets that the training file wrote with %
    sentinel_limits: dict[str, tuple[float, float]] = {}  # see `sentinels.limits_of`
    known_ranges: dict[str, tuple[float, float]] = {}  # in the training rows
    derived: Derived | None = None
    wide: Wide | None = None  # `layout` is what the rows are once they have been gathered
    implied_id: bool = False  # the recipe named no id, so a later file need not have one
    subject: str | None = None  # the column whose groups the split keeps whole
    dialect: dict[str, Any] = {}  # see `Data.dialect`
    separator: str | None = None  # this and the next two as found in the training file
    decimal: str | None = None
    encoding: str | None = None
    labels: list[str] = []  # with `columns`, they tell whether a later file has the target

    @field_validator("dialect")
    @classmethod
    def _names_as_tuple(cls, dialect: dict[str, Any]) -> dict[str, Any]:
        return {key: tuple(value) if key == "columns" else value for key, value in dialect.items()}

    @property
    def every_row(self) -> bool:
        """Whether an example ends at each row, and not just at the last of each sequence."""
        return self.layout != "steps" or self.series or self.stepwise or self.window is not None

    @property
    def row_for_row(self) -> bool:
        """Whether there is one prediction for each row."""
        return self.every_row and not (self.series or self.prose)

    @property
    def windowed(self) -> bool:
        """Whether a sequence gives many examples, which may lie in different parts."""
        return self.layout == "steps" and self.every_row

    @property
    def reads_media(self) -> bool:
        return any(kind in columns.MEDIA for kind in self.inputs.values())

    @property
    def keys(self) -> list[str]:
        """The columns that an answer begins with."""
        by_step = self.time and self.layout == "steps" and self.every_row
        return [*self.id, self.time.name] if self.time and by_step else self.id

    def as_written(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """With their times in the form that the user's file has."""
        return self.time.as_written(predictions) if self.time else predictions

    def stated_options(self) -> ReadOptions:
        """`read_options` with the recipe's keys. Its encoding applies only to a file that is not Unicode."""
        return replace(replace(self.read_options(), **self.dialect), encoding=None)

    def read_options(self) -> ReadOptions:
        spelled = [
            name for name, kind in (self.inputs | self.targets).items() if kind in ("category", "text")
        ]
        lines = self.prose or list(self.inputs.values()) == ["text"]
        return ReadOptions(
            frozenset([*self.id, *spelled]),
            lines,
            layout=self.dialect.get("layout"),
            tokens=self.tokens,
            missing=self.missing_words,
            transcribed="text" in self.targets.values(),
            header=frozenset(self.wide.steps if self.wide and self.wide.named else ()),
            trained=FoundDialect(self.separator, self.decimal, self.dialect.get("encoding", self.encoding)),
        )
