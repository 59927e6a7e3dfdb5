"""Keeping the forecasts of a series that was never negative at or above zero."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seqkit.data.encoders.scaling import Scaling
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.tasks.predictors import FunctionPredictor, Predictor


@dataclass(frozen=True)
class Floors:
    everywhere: list[bool]  # per target: no series was ever negative, so the network itself has the floor
    negative_in: dict[int, list[str]]  # for a target that was negative in only some series: those

    @classmethod
    def fit(cls, values: Array, training: Rows, ids: list[str], scaling: Scaling) -> Self:
        negative = np.fmin.reduceat(values, np.flatnonzero(training.first)) < 0  # (series, targets)
        mixed = np.flatnonzero(negative.any(axis=0) & ~negative.all(axis=0) & bool(ids)).tolist()
        names = {target: training.names(ids).filter(negative[:, target]).to_list() for target in mixed}
        offsets = scaling.offsets
        # With an offset subtracted, the network cannot tell where zero is.
        names |= {at: [] for at, column in enumerate(negative.T) if offsets[at] and not column.any()}
        return cls([not column.any() and at not in names for at, column in enumerate(negative.T)], names)

    def apply(self, model: Predictor, rows: Rows, schema: Schema) -> Predictor:
        """The network cannot tell series apart, so where they differ the floor is put under its answers."""
        if not self.negative_in:
            return model
        floors = np.full((len(rows), len(schema.targets)), -np.inf, np.float32)
        for target, names in self.negative_in.items():
            negative = (rows.frame[list(schema.targets)[target]] < 0).fill_null(False).to_numpy()
            so_far = np.cumsum(negative)
            before = np.zeros(len(rows.lengths), bool)
            if names:
                before = rows.names(schema.id).is_in(names).to_numpy()
            if rows.past and rows.past.lowest is not None:
                before = before | (rows.past.lowest[:, target] < 0)
            floors[(so_far == (so_far - negative)[rows.start]) & ~before[rows.sequence], target] = 0

        def floored(examples: Examples) -> Array:
            outputs = model(examples)
            floor = floors[examples.main.starts + examples.main.lengths - 1, None]
            return np.asarray(np.maximum(outputs, floor if outputs.ndim == 3 else floor[..., None]))

        return FunctionPredictor(model.name, floored)
