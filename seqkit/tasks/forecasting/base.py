"""The base of forecasting and anomaly detection: a network that forecasts a series from a window of it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from seqkit.data.encoders.base import Fields
from seqkit.data.encoders.numeric import StepEncoder
from seqkit.data.rows import Rows
from seqkit.data.spans import FUTURE, INPUTS, Array, Spans
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task
from seqkit.tasks.heads import Quantiles
from seqkit.tasks.protocols import Explainable, Forecasts, Plottable, Streamable


@dataclass(frozen=True)
class Forecaster(Task, Forecasts, Plottable, Explainable, Streamable):
    window: int
    horizon: int
    seasons: list[int]
    least_spread: list[float]

    @property
    def encoder(self) -> StepEncoder:
        return cast(StepEncoder, self.encoders[INPUTS])

    def window_fields(self, targets: list[str]) -> Fields:
        """Returns the fields of `model.json` that describe the graph's inputs and outputs."""
        future = self.encoders[FUTURE].export_fields()["features"] if FUTURE in self.encoders else []
        return {"window": self.window, "horizon": self.horizon, "targets": targets, "future": future}

    def known_future(self, rows: Rows, starts: Array) -> dict[str, Spans]:
        """Returns the `future` input, if the network has one: a horizon of covariates from each start."""
        if FUTURE not in self.encoders:
            return {}
        values = self.encoders[FUTURE].encode(rows).values
        return {FUTURE: Spans(values, starts, np.full(len(starts), self.horizon))}

    def head(self, recipe: Recipe) -> Quantiles:
        assert recipe.head.loss
        return Quantiles(
            self.window,
            self.horizon,
            recipe.head.loss,
            self.least_spread,
            never_negative=[False] * len(self.least_spread),
            widening=1.0,
            shortcut=recipe.head.shortcut,
        )
