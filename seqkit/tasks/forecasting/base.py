"""What forecasting and anomaly detection share: a network that continues a series from a window of it."""

from dataclasses import dataclass, replace
from typing import Self

from seqkit.data.encoders.future_covariates import FutureEncoding
from seqkit.data.encoders.numeric import StepEncoding
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task
from seqkit.tasks.heads import Quantiles
from seqkit.tasks.protocols import (
    Explainable,
    Forecasts,
    Plottable,
    Streamable,
)


@dataclass(frozen=True)
class Forecaster(Task, Forecasts, Plottable, Explainable, Streamable):
    encoding: StepEncoding
    window: int
    horizon: int
    seasons: list[int]
    least_spread: list[float]
    future: FutureEncoding

    @property
    def known_ahead(self) -> FutureEncoding:
        return self.future

    def for_fine_tuning(self, earlier: Self) -> tuple[Self, bool]:
        return replace(self, future=earlier.future), True

    def head(self, recipe: Recipe) -> Quantiles:
        assert recipe.head.loss
        future = self.future.scaling
        return Quantiles(
            self.window,
            self.horizon,
            recipe.head.loss,
            self.least_spread,
            never_negative=[False] * len(self.least_spread),
            widening=1.0,
            shortcut=recipe.head.shortcut,
            future=future if future.features else None,
        )
