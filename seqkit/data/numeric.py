"""Numbers and categories as a flat array of steps, in the user's units."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from seqkit.data import sentinels
from seqkit.data.batches import subsample
from seqkit.data.offsets import fine_movement
from seqkit.data.rows import TRAIN, Rows
from seqkit.data.scaling import Scaling
from seqkit.data.schema import Schema
from seqkit.data.sequences import spans_of, width_of, wrong_shape
from seqkit.data.spacing import Spacing
from seqkit.data.spans import PIECE, Array, Spans
from seqkit.data.stored import StoredSpans
from seqkit.data.vocabulary import UNKNOWN, Vocabulary
from seqkit.errors import UserError, counted, listed, quoted, suggestion
from seqkit.notes import note
from seqkit.recipe.keys import Adapter

MOST_CATEGORIES = 64  # each is a feature of its own
MOST_SKEW = 2


class StepEncoding(BaseModel):
    """A row is a step. Its features: the numbers, the time since the row before, a flag for each category."""

    kind: Literal["steps"] = "steps"
    numbers: list[str]  # a series' targets come first
    categories: dict[str, Vocabulary]
    uneven: tuple[str, Spacing] | None  # the time column
    scaling: Scaling

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, adapter: Adapter) -> Self:
        training = rows.training
        read = (schema.targets if schema.series else {}) | schema.inputs
        numbers = [name for name, kind in read.items() if kind == "number"]
        for name in adapter.log:
            if name not in numbers:
                problem = f"{quoted(name)} is not a column of numbers that the network reads."
                raise UserError(f"{problem} {suggestion(name, numbers)}", key="adapter.log")
        if empty := [name for name in read if not training.frame[name].count()]:
            note(f"{rows.source}: {listed(empty)} is empty in every training row, and teaches nothing.")
        uneven = schema.time and schema.spacing and not schema.spacing.even
        examples = np.arange(len(training)) if schema.every_row else training.sequence
        encoding = cls(
            numbers=numbers,
            categories={
                name: Vocabulary.fit_categories(
                    training.frame[name], MOST_CATEGORIES, None if schema.series else examples
                )
                for name in read
                if name not in numbers
            },
            uneven=(schema.time.name, schema.spacing) if schema.time and schema.spacing and uneven else None,
            scaling=Scaling(),
        )
        for index, column in enumerate(encoding._measured(training)):
            encoding.scaling.add(column, log=index < len(numbers) and numbers[index] in adapter.log)
        for index, name in enumerate(numbers if adapter.scaling == "window" else ()):
            by_window = name in schema.targets if schema.series else name not in schema.known
            if by_window and name not in adapter.log and (movement := fine_movement_in(training, name)):
                encoding.scaling.subtract_last_value(index, movement)
        encoding.scaling.add_flags(sum(len(known.entries) for known in encoding.categories.values()))
        return encoding

    @property
    def reads(self) -> Scaling:
        return self.scaling

    def describe(self) -> str:
        return f"{counted(self.scaling.features, 'feature')} a step"

    def encode(self, rows: Rows) -> Spans:
        """For each row, its sequence up to and including it."""
        values = np.zeros((len(rows), self.scaling.features), self.scaling.dtype)
        measured = self._measured(rows)
        for index, column in enumerate(measured):
            values[:, index] = column
        if self.uneven:
            values[rows.first, len(measured) - 1] = self.scaling.typical[len(measured) - 1]
        _note_filled(_fill_from_past(values[:, : len(measured)], rows.first, self.scaling), rows.source)
        offset = len(measured)
        for name, vocabulary in self.categories.items():
            codes = vocabulary.encode_labels(rows.frame[name])
            known = np.flatnonzero(codes != UNKNOWN)
            values[known, offset + codes[known] - 1] = 1
            offset += len(vocabulary.entries)
            if unknown := len(rows) - len(known):
                note(
                    f"{rows.source}: read {quoted(name)} as unknown in {counted(unknown, 'row')}, where it "
                    f"is empty, was rare in training, or is not among the {MOST_CATEGORIES} most common."
                )
        return rows.histories(values)

    def _measured(self, rows: Rows) -> list[Array]:
        measured = [rows.frame[name].to_numpy() for name in self.numbers]
        if self.uneven:
            time, spacing = self.uneven
            measured.append(np.log(spacing.elapsed(rows.frame[time], rows.first) + 1e-3))
        return measured


class SequenceEncoding(BaseModel):
    """A cell is a whole sequence."""

    kind: Literal["sequences"] = "sequences"
    column: str
    scaling: Scaling
    longest: int
    missing_numbers: list[float] = []
    sentinel_limits: list[tuple[float, float]] = []  # of each feature

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, adapter: Adapter) -> Self:
        [column] = schema.inputs
        training, scaling = spans_of(rows.frame[column])[rows.part == TRAIN], Scaling()
        longest, sample = int(training.lengths.max(initial=0)), _sample(training)
        encoding = cls(
            column=column, scaling=scaling, longest=longest, missing_numbers=schema.missing_numbers
        )
        if not schema.exact_numbers:
            encoding.sentinel_limits = [sentinels.limits_of(column, one, False) for one in sample.values.T]
        scaling.add_in_pieces(
            lambda: (encoding._emptied(piece.values) for piece in training.pieces()),
            features=training.values.shape[1],
            steps=int(training.lengths.sum()),
            log=column in adapter.log,
        )
        if adapter.scaling == "window" and column not in adapter.log and training.values.dtype == np.float64:
            sequence = np.repeat(np.arange(len(sample)), sample.lengths)
            for index, values in enumerate(sample.values.T):
                if movement := fine_movement(values, sequence):
                    scaling.subtract_last_value(index, movement)
        return encoding

    @property
    def reads(self) -> Scaling:
        return self.scaling

    def describe(self) -> str:
        return f"{counted(self.scaling.features, 'feature')} a step"

    def encode(self, rows: Rows) -> Spans:
        column = rows.frame[self.column]
        if width_of(column) != self.scaling.features:
            raise UserError(wrong_shape(column, self.longest, self.scaling.features), rows.source)
        spans = spans_of(column)
        spans = replace(spans, values=spans.values.astype(self.scaling.dtype, copy=False))
        missing, found = 0, [np.empty(0)]
        for piece in spans.pieces() if isinstance(spans, StoredSpans) else [spans]:
            missing += int(np.isnan(piece.values).sum())
            found.append(piece.values[self._sentinels(piece.values)])
        sentinels.note_found(np.concatenate(found), self.missing_numbers, self.column, rows.source)
        _note_filled(missing := missing + sum(map(len, found)), rows.source)
        if not missing:
            return spans
        if isinstance(spans, StoredSpans):
            return replace(spans, mend=self._fill)
        self._fill(spans := replace(spans, values=spans.values.copy()))
        return spans

    def _sentinels(self, values: Array) -> Array:
        limits = np.array(self.sentinel_limits or [sentinels.NO_LIMITS], values.dtype).T
        return sentinels.find(values, self.missing_numbers, limits)

    def _emptied(self, values: Array) -> Array:
        """In place."""
        values[self._sentinels(values)] = np.nan
        return values

    def _fill(self, whole: Spans) -> int:
        first = np.zeros(len(whole.values), bool)
        first[whole.starts[whole.lengths > 0]] = True
        return _fill_from_past(self._emptied(whole.values), first, self.scaling)


def skewed(training: Rows, schema: Schema) -> list[str]:
    """The inputs, such as amounts of money, whose few huge values would flatten all the others."""
    numbers = [training.frame[name] for name, kind in schema.inputs.items() if kind == "number"]
    return [
        column.name
        for column in numbers
        if (column.head(100_000).skew() or 0) > MOST_SKEW
        and (column >= 0).all()
        and column.head(10_000).n_unique() > 20
        and not fine_movement_in(training, column.name)
    ]


def fine_movement_in(training: Rows, name: str) -> float | None:
    """A column's typical step, if float32 would lose it. So would a logarithm."""
    return fine_movement(training.frame[name].to_numpy(), training.sequence)


def _sample(spans: Spans) -> Spans:
    most = PIECE * len(spans) // max(spans.numbers, 1)
    return spans[subsample(len(spans), max(most, 1))].copied()


def _fill_from_past(values: Array, first: Array, scaling: Scaling) -> int:
    """Fills each NaN in place with the value before it in its sequence, or else with a typical one.

    Gives how many it filled.
    """
    filled = 0
    for index in np.flatnonzero(np.isnan(values).any(axis=0)) if np.isnan(values).any() else ():
        column = values[:, index]
        missing = np.isnan(column)
        filled += int(missing.sum())
        column[missing & first] = scaling.typical[index]
        column[:] = pl.Series(column, nan_to_null=True).forward_fill().to_numpy()
    return filled


def _note_filled(filled: int, source: str) -> None:
    if filled:
        note(
            f"{source}: filled {counted(filled, 'missing input')} with the value before it, "
            "or with the training mean where there is none."
        )
