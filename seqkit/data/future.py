"""What is known of a series' steps before they happen: the `known` columns, and the calendar."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from seqkit.data.calendar import WIDTHS, calendar_features
from seqkit.data.numeric import StepEncoding
from seqkit.data.rows import Rows
from seqkit.data.scaling import Scaling
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Spans
from seqkit.errors import UserError, counted, listed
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

    def beyond(
        self, rows: Rows, schema: Schema, ends: Array, times: pl.Series | None, horizon: int
    ) -> Spans | None:
        """The steps after each series' last row. `times` are theirs, series after series."""
        if not self.features:
            return None
        first = np.arange(len(ends) * horizon) % horizon == 0
        ahead = _rows_ahead(rows, schema, ends, horizon) if schema.known else pl.DataFrame()
        values = self._encode(Rows(ahead, first, rows.source), times)
        return Spans(values, np.flatnonzero(first), np.full(len(ends), horizon))

    def _encode(self, rows: Rows, times: pl.Series | None) -> Array:
        parts = [self.known.encode(rows).values] if self.known.scaling.features else []
        if times is not None and self.cycles:
            parts.append(calendar_features(times, self.cycles))
        return np.hstack(parts) if parts[1:] else parts[0]


def _rows_ahead(rows: Rows, schema: Schema, ends: Array, horizon: int) -> pl.DataFrame:
    wanted = rows.frame[np.repeat(ends, horizon)].select(
        *schema.id, pl.int_range(pl.len()).alias(" step") % horizon
    )
    given = rows.frame.clear() if rows.ahead is None else rows.ahead
    step = pl.int_range(pl.len()).over(schema.id) if schema.id else pl.int_range(pl.len())
    given = given.select(*schema.id, *schema.known, step.alias(" step"))
    ahead = wanted.join(given, on=[*schema.id, " step"], how="left", maintain_order="left")
    numbers = [name for name in schema.known if schema.inputs[name] == "number"]
    lacking = wanted.join(given.drop_nulls(numbers), on=[*schema.id, " step"], how="anti")
    if lacking.height:
        whose = f", the first of them for {listed(lacking.select(schema.id).row(0))}" if schema.id else ""
        raise UserError(
            f"this run reads {listed(schema.known)} for the steps that it forecasts, and lacks "
            f"{counted(lacking.height, 'such step')}{whose}. Give a file that goes on for "
            f"{counted(horizon, 'row')} after the last value, with these filled and the target empty.",
            rows.source,
        )
    return ahead
