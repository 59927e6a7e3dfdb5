"""What is known of a series' steps before they happen: the `known` columns, and the calendar."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from seqkit.data.encoders.numeric import StepEncoding
from seqkit.data.encoders.scaling import Scaling
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Spans
from seqkit.data.time.calendar import WIDTHS, calendar_features
from seqkit.recipe.keys import Adapter, Cycle


class FutureEncoding(BaseModel):
    known: StepEncoding
    cycles: list[Cycle]

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, adapter: Adapter) -> Self:
        inputs = {name: schema.inputs[name] for name in schema.known}
        alone = schema.model_copy(update={"inputs": inputs, "series": False, "spacing": None})
        logged = adapter.model_copy(update={"log": [name for name in adapter.log if name in inputs]})
        return cls(known=StepEncoding.fit(rows, alone, logged), cycles=adapter.calendar)

    @property
    def features(self) -> int:
        return self.known.scaling.features + sum(WIDTHS[cycle] for cycle in self.cycles)

    @property
    def scaling(self) -> Scaling:
        scaling = self.known.scaling.model_copy(deep=True)
        scaling.add_flags(self.features - scaling.features)
        return scaling

    def within(self, rows: Rows, schema: Schema, origins: Array, horizon: int) -> Spans | None:
        """The steps after each origin, which are rows of the same series."""
        if not self.features:
            return None
        times = rows.frame[schema.time.name] if schema.time else None
        return Spans(self._encode(rows, times), origins + 1, np.full(len(origins), horizon))

    def beyond(self, steps: Rows, schema: Schema) -> Spans | None:
        """`steps` has a sequence of future steps for each origin."""
        if not self.features:
            return None
        values = self._encode(steps, steps.frame[schema.time.name] if schema.time else None)
        return Spans(values, np.flatnonzero(steps.first), steps.lengths)

    def _encode(self, rows: Rows, times: pl.Series | None) -> Array:
        parts = [self.known.encode(rows).values] if self.known.scaling.features else []
        if times is not None and self.cycles:
            parts.append(calendar_features(times, self.cycles))
        return np.hstack(parts) if parts[1:] else parts[0]
