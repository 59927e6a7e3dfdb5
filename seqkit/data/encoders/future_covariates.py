"""Future covariates, which are known before a step happens: `known` columns, holidays, the calendar."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from seqkit.data.encoders.base import Encoder, FeatureGroup, Fields
from seqkit.data.encoders.numeric import StepEncoder
from seqkit.data.encoders.scaling import InputSpec
from seqkit.data.layouts.labelled import LabelledExamples
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Spans
from seqkit.data.time.calendar import WIDTHS, calendar_features
from seqkit.recipe.keys import Cycle, Recipe

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HARMONICS = (("sin", 1), ("sin", 2), ("cos", 1), ("cos", 2))


class FutureEncoder(Encoder):
    """A row is a step. Its features: the known columns and holidays, each cycle, then the codes."""

    kind: Literal["future"] = "future"
    known: StepEncoder
    cycles: list[Cycle]
    time: str | None  # the column

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, recipe: Recipe) -> Self:
        inputs, adapter = {name: schema.inputs[name] for name in schema.known}, recipe.adapter
        layout = LabelledExamples(target=None)  # which reads no history of the targets
        changes = {"inputs": inputs, "task_layout": layout, "spacing": None, "static": []}
        known_schema = schema.model_copy(update=changes)
        known_adapter = adapter.model_copy(update={"log": [name for name in adapter.log if name in inputs]})
        known_recipe = recipe.model_copy(update={"adapter": known_adapter})
        known = StepEncoder.fit(rows, known_schema, known_recipe, forecast=True)
        return cls(known=known, cycles=adapter.calendar, time=schema.time.name if schema.time else None)

    @property
    def spec(self) -> InputSpec:
        scaling = self.known.scaling.model_copy(deep=True)
        scaling.add_flags(sum(WIDTHS[cycle] for cycle in self.cycles))
        codes = self.known.spec.codes  # which are flags to the scaling, as the cycles are
        return replace(InputSpec.of_features(scaling), size=scaling.features - len(codes), codes=codes)

    def encode(self, rows: Rows) -> Spans:
        parts = [self.known.encode(rows).values] if self.known.scaling.features else []
        if self.time and self.cycles:
            calendar, at = calendar_features(rows.frame[self.time], self.cycles), self.known.spec.size
            parts = [parts[0][:, :at], calendar, parts[0][:, at:]] if parts else [calendar]
        return Spans.of_rows(np.hstack(parts) if parts[1:] else parts[0])

    def export_fields(self) -> Fields:
        known, at = self.known.export_fields()["features"], self.known.spec.size
        features = known[:at]
        for cycle in self.cycles:
            if cycle == "week":
                features += [{"weekday": day} for day in WEEKDAYS]
            else:
                features += [{"cycle": cycle, "wave": wave, "harmonic": times} for wave, times in HARMONICS]
        return {"features": features + known[at:]}

    def feature_groups(self, values: Array) -> list[FeatureGroup]:
        groups, at = self.known.feature_groups(values), self.known.spec.size
        for index, feature in enumerate(self.spec.coded_features, -len(self.known.embedded)):
            groups[index] = replace(groups[index], features=slice(feature, feature + 1))
        for cycle in self.cycles:
            mean = np.array(1 / 7 if cycle == "week" else 0)  # one-hot, or else sines and cosines
            groups.append(FeatureGroup(f"time of {cycle}", slice(at, at := at + WIDTHS[cycle]), mean))
        return groups

    def for_fine_tuning(self, rows: Rows, schema: Schema) -> Self:
        known, time = self.known.for_fine_tuning(rows, schema), schema.time.name if schema.time else None
        return self.model_copy(update={"known": known, "time": time})
