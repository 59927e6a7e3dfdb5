"""A column of numeric sequences as a flat array of steps, in the user's units."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from seqkit.data import sentinels
from seqkit.data.batches import subsample
from seqkit.data.encoders.base import EXAMPLE_STEPS, FeatureGroup, Fields, ScaledEncoder
from seqkit.data.encoders.numeric import forward_fill, note_filled, rounded, single_groups
from seqkit.data.encoders.offsets import changes_of, fine_step_size, needs_changes
from seqkit.data.encoders.scaling import Scaling
from seqkit.data.memmap import StoredSpans
from seqkit.data.rows import TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.sequences import describe_shape_mismatch, spans_of, width_of
from seqkit.data.spans import PIECE, Array, Spans
from seqkit.errors import UserError
from seqkit.recipe.keys import Recipe


class SequenceEncoder(ScaledEncoder):
    """A cell is a whole sequence."""

    column_kinds = ("sequence",)

    kind: Literal["sequences"] = "sequences"
    column: str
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
            encoder.sentinel_limits = [sentinels.valid_range(column, one, False) for one in sample.values.T]
        scaling.add_in_chunks(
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

    def encode(self, rows: Rows) -> Spans:
        column = rows.frame[self.column]
        if width_of(column) != self.width:
            raise UserError(describe_shape_mismatch(column, self.longest, self.width), rows.source)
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
        return single_groups(names if names[1:] else [self.column], self.scaling)

    def example_cells(self, schema: Schema) -> dict[str, Any]:
        return {self.column: [rounded(self.scaling.typical[: self.width])] * EXAMPLE_STEPS}

    def _impute(self, spans: Spans, source: str) -> Spans:
        missing, found = 0, [np.empty(0)]
        for piece in spans.pieces() if isinstance(spans, StoredSpans) else [spans]:
            missing += int(np.isnan(piece.values).sum())
            found.append(piece.values[self._sentinels(piece.values)])
        sentinels.note_found(np.concatenate(found), self.missing_numbers, self.column, source)
        note_filled(missing := missing + sum(map(len, found)), source)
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
        return forward_fill(self._mask_sentinels(whole.values), _first_steps(whole), self.scaling)


def _first_steps(spans: Spans) -> Array:
    first = np.zeros(len(spans.values), bool)
    first[spans.starts[spans.lengths > 0]] = True
    return first


def _sample(spans: Spans) -> Spans:
    max_spans = PIECE * len(spans) // max(spans.numbers, 1)
    return spans[subsample(len(spans), max(max_spans, 1))].copied()
