"""Numbers and categories as a flat array of steps, in the user's units."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from seqkit.data import sentinels
from seqkit.data.batches import subsample
from seqkit.data.encoders.base import EXAMPLE_STEPS, Encoder, FeatureGroup, Fields
from seqkit.data.encoders.offsets import changes_of, fine_step_size, needs_changes
from seqkit.data.encoders.scaling import Scaling
from seqkit.data.encoders.spec import InputSpec
from seqkit.data.encoders.vocabulary import UNKNOWN, Vocabulary
from seqkit.data.memmap import StoredSpans
from seqkit.data.rows import TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.sequences import spans_of, width_of, wrong_shape
from seqkit.data.spans import PIECE, Array, Spans
from seqkit.data.time.frequency import Spacing
from seqkit.errors import UserError, counted, listed, quoted, suggestion
from seqkit.notes import note
from seqkit.recipe.keys import Recipe

MAX_CATEGORIES = 64  # each is a one-hot feature
MAX_SKEW = 2


class StepEncoder(Encoder):
    """A row is a step. Its features: the numbers, their differences, the time gap, one-hot categories."""

    needs_same_names = True

    kind: Literal["steps"] = "steps"
    numbers: list[str]  # a series' targets come first
    categories: dict[str, Vocabulary]
    uneven: tuple[str, Spacing] | None  # the time column
    scaling: Scaling
    changes: list[str] = Field(default_factory=list)  # the numbers whose differences are features too

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, recipe: Recipe) -> Self:
        training, adapter = rows.training, recipe.adapter
        kinds = schema.past_targets | schema.inputs
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        for name in adapter.log:
            if name not in numbers:
                problem = f"{quoted(name)} is not a column of numbers that the network reads."
                raise UserError(f"{problem} {suggestion(name, numbers)}", key="adapter.log")
        if empty := [name for name in kinds if not training.frame[name].count()]:
            note(f"{listed(empty)} is empty in every training row, and teaches nothing.", rows.source)
        uneven = schema.time and schema.spacing and not schema.spacing.even
        examples = np.arange(len(training)) if schema.every_row else training.sequence
        plain = [name for name in numbers if name not in (*adapter.log, *schema.known)]
        series = schema.past_targets or numbers
        by_window = [name for name in plain if name in series and adapter.scaling == "window"]
        encoder = cls(
            numbers=numbers,
            categories={
                name: Vocabulary.fit_categories(
                    training.frame[name], MAX_CATEGORIES, None if schema.past_targets else examples
                )
                for name in kinds
                if name not in numbers
            },
            uneven=(schema.time.name, schema.spacing) if schema.time and schema.spacing and uneven else None,
            scaling=Scaling(),
            changes=[
                name
                for name in plain
                if name not in by_window and needs_changes(training.frame[name].to_numpy(), training.sequence)
            ],
        )
        for index, column in enumerate(encoder._continuous_features(training)):
            encoder.scaling.add(column, log=index < len(numbers) and numbers[index] in adapter.log)
        for name in by_window:
            if step_size := fine_movement_in(training, name):
                encoder.scaling.subtract_last_value(numbers.index(name), step_size)
        encoder.scaling.add_flags(sum(len(one.entries) for one in encoder.categories.values()))
        return encoder

    @property
    def spec(self) -> InputSpec:
        return InputSpec.of_features(self.scaling)

    def encode(self, rows: Rows) -> Spans:
        """Returns, for each row, its sequence up to and including it."""
        values = np.zeros((len(rows), self.scaling.features), self.scaling.dtype)
        continuous = self._continuous_features(rows)
        for index, column in enumerate(continuous):
            values[:, index] = column
        if self.uneven:
            values[rows.first, len(continuous) - 1] = self.scaling.typical[len(continuous) - 1]
        _note_filled(_forward_fill(values[:, : len(continuous)], rows.first, self.scaling), rows.source)
        offset = len(continuous)
        for name, vocabulary in self.categories.items():
            codes = vocabulary.encode_labels(rows.frame[name])
            known = np.flatnonzero(codes != UNKNOWN)
            values[known, offset + codes[known] - 1] = 1
            offset += len(vocabulary.entries)
            if unknown := len(rows) - len(known):
                note(
                    f"read {quoted(name)} as unknown in {counted(unknown, 'row')}, where it "
                    f"is empty, was rare in training, or is not among the {MAX_CATEGORIES} most common.",
                    rows.source,
                    "unknown category",
                    column=name,
                )
        return rows.histories(values)

    def export_fields(self) -> Fields:
        features: list[Fields] = [{"column": name} for name in self.numbers]
        features += [{"column": name, "change": True} for name in self.changes]
        if self.uneven:
            time, spacing = self.uneven
            features.append({"column": time, "usual_gap": spacing.size})
        for feature, typical in zip(features, self.scaling.typical.tolist(), strict=False):
            feature["typical"] = typical
        for name, vocabulary in self.categories.items():
            features += [{"column": name, "equals": entry} for entry in vocabulary.entries]
        return {"features": features}

    def feature_groups(self, values: Array) -> list[FeatureGroup]:
        names = self.numbers + self.changes + ([f"gaps in {self.uneven[0]}"] if self.uneven else [])
        groups, at = _single_groups(names, self.scaling), len(names)
        for name, vocabulary in self.categories.items():
            flags = slice(at, at := at + len(vocabulary.entries))
            # A blend of its categories, since training never showed a step with none.
            blend = values[:, flags].mean(axis=0)
            flat = np.count_nonzero(blend) < 2
            groups.append(FeatureGroup(name, flags, np.ones_like(blend) / len(blend) if flat else blend))
        return groups

    def example_cells(self, schema: Schema) -> dict[str, Any]:
        most_common = {name: next(iter(known.entries), None) for name, known in self.categories.items()}
        return dict(zip(self.numbers, _rounded(self.scaling.typical), strict=False)) | most_common

    def requirements(self, schema: Schema) -> list[str]:
        kinds = schema.past_targets | schema.inputs
        time = [f"{schema.time.name} (time)"] if schema.time and self.uneven else []
        return [f"{name} ({kind})" for name, kind in kinds.items()] + time

    def for_fine_tuning(self, rows: Rows, schema: Schema) -> Self:
        return self

    def _continuous_features(self, rows: Rows) -> list[Array]:
        continuous = [rows.frame[name].to_numpy() for name in self.numbers]
        for name in self.changes:
            filled = rows.frame.select(pl.col(name).forward_fill().over(pl.Series(rows.sequence)))
            continuous.append(changes_of(filled.to_series().to_numpy(), rows.first))
        if self.uneven:
            time, spacing = self.uneven
            continuous.append(np.log(spacing.elapsed(rows.frame[time], rows.first) + 1e-3))
        return continuous


class SequenceEncoder(Encoder):
    """A cell is a whole sequence."""

    column_kinds = ("sequence",)

    kind: Literal["sequences"] = "sequences"
    column: str
    scaling: Scaling
    longest: int
    missing_numbers: list[float] = Field(default_factory=list)
    sentinel_limits: list[tuple[float, float]] = Field(default_factory=list)  # of each feature
    changes: list[int] = Field(default_factory=list)  # the features whose differences are appended

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, recipe: Recipe) -> Self:
        [column], adapter = schema.inputs, recipe.adapter
        training, scaling = spans_of(rows.frame[column])[rows.part == TRAIN], Scaling()
        longest, sample = int(training.lengths.max(initial=0)), _sample(training)
        encoder = cls(column=column, scaling=scaling, longest=longest, missing_numbers=schema.missing_numbers)
        if not schema.exact_numbers:
            encoder.sentinel_limits = [sentinels.limits_of(column, one, False) for one in sample.values.T]
        scaling.add_in_pieces(
            lambda: (encoder._mask_sentinels(piece.values) for piece in training.pieces()),
            features=training.values.shape[1],
            steps=int(training.lengths.sum()),
            log=column in adapter.log,
        )
        if column in adapter.log or training.values.dtype != np.float64:
            return encoder
        sequence = np.repeat(np.arange(len(sample)), sample.lengths)
        for index, values in enumerate(encoder._mask_sentinels(sample.values).T):
            if adapter.scaling == "window" and (step_size := fine_step_size(values, sequence)):
                scaling.subtract_last_value(index, step_size)
            elif not isinstance(training, StoredSpans) and needs_changes(values, sequence):
                encoder.changes.append(index)
                scaling.add(changes_of(values, _first_steps(sample)))
        return encoder

    @property
    def width(self) -> int:
        """How many numbers the user gives for each step."""
        return self.scaling.features - len(self.changes)

    @property
    def spec(self) -> InputSpec:
        return InputSpec.of_features(self.scaling)

    def encode(self, rows: Rows) -> Spans:
        column = rows.frame[self.column]
        if width_of(column) != self.width:
            raise UserError(wrong_shape(column, self.longest, self.width), rows.source)
        spans, dtype = spans_of(column), self.scaling.dtype
        if not self.changes:
            return self._impute(replace(spans, values=spans.values.astype(dtype, copy=False)), rows.source)
        spans = self._impute(spans.copied(), rows.source)
        changes = changes_of(spans.values[:, self.changes], _first_steps(spans))
        return replace(spans, values=np.hstack([spans.values, changes], dtype=dtype))

    def export_fields(self) -> Fields:
        changes = {"changes": self.changes} if self.changes else {}
        return {"column": self.column, "typical": self.scaling.typical.tolist(), **changes}

    def feature_groups(self, values: Array) -> list[FeatureGroup]:
        names = [f"{self.column}[{at}]" for at in (*range(self.width), *self.changes)]
        return _single_groups(names if names[1:] else [self.column], self.scaling)

    def example_cells(self, schema: Schema) -> dict[str, Any]:
        return {self.column: [_rounded(self.scaling.typical[: self.width])] * EXAMPLE_STEPS}

    def _impute(self, spans: Spans, source: str) -> Spans:
        missing, found = 0, [np.empty(0)]
        for piece in spans.pieces() if isinstance(spans, StoredSpans) else [spans]:
            missing += int(np.isnan(piece.values).sum())
            found.append(piece.values[self._sentinels(piece.values)])
        sentinels.note_found(np.concatenate(found), self.missing_numbers, self.column, source)
        _note_filled(missing := missing + sum(map(len, found)), source)
        if not missing:
            return spans
        if isinstance(spans, StoredSpans):
            return replace(spans, mend=self._fill)
        self._fill(spans := replace(spans, values=spans.values.copy()))
        return spans

    def _sentinels(self, values: Array) -> Array:
        limits = np.array(self.sentinel_limits or [sentinels.NO_LIMITS], values.dtype).T
        return sentinels.find(values, self.missing_numbers, limits)

    def _mask_sentinels(self, values: Array) -> Array:
        """Replaces sentinel values with NaN, in place."""
        values[self._sentinels(values)] = np.nan
        return values

    def _fill(self, whole: Spans) -> int:
        return _forward_fill(self._mask_sentinels(whole.values), _first_steps(whole), self.scaling)


def skewed(training: Rows, schema: Schema) -> list[str]:
    """Returns the inputs, such as amounts of money, whose few huge values would flatten the others."""
    numbers = [training.frame[name] for name, kind in schema.inputs.items() if kind == "number"]
    return [
        column.name
        for column in numbers
        if (column.head(100_000).skew() or 0) > MAX_SKEW
        and (column >= 0).all()
        and column.head(10_000).n_unique() > 20
        and not fine_movement_in(training, column.name)
    ]


def fine_movement_in(training: Rows, name: str) -> float | None:
    """Returns a column's median step size if float32 would lose it, as a logarithm then would too."""
    return fine_step_size(training.frame[name].to_numpy(), training.sequence)


def _single_groups(names: list[str], scaling: Scaling) -> list[FeatureGroup]:
    typical = scaling.typical
    return [FeatureGroup(name, slice(at, at + 1), typical[at]) for at, name in enumerate(names)]


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _first_steps(spans: Spans) -> Array:
    first = np.zeros(len(spans.values), bool)
    first[spans.starts[spans.lengths > 0]] = True
    return first


def _sample(spans: Spans) -> Spans:
    max_spans = PIECE * len(spans) // max(spans.numbers, 1)
    return spans[subsample(len(spans), max(max_spans, 1))].copied()


def _forward_fill(values: Array, first: Array, scaling: Scaling) -> int:
    """Fills each NaN in place with the value before it in its sequence, or else with a typical one.

    Returns how many it filled.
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
            f"filled {counted(filled, 'missing input')} with the value before it, "
            "or with the training mean where there is none.",
            source,
            "filled inputs",
        )
