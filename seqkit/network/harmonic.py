"""Harmonic regression as a member of a forecast: least squares on a line and the seasons' waves.

It has no weights. It is fitted on each window inside the graph, and assumes normal, independent errors.
"""

from typing import Any

import numpy as np
from keras import ops

from seqkit.data.spans import Array
from seqkit.network.forecaster.least_squares import neumann_solve
from seqkit.network.heads import Head
from seqkit.network.members import Feed, Member
from seqkit.network.padding import Tensor
from seqkit.network.recurrence import Recur
from seqkit.network.series_rows import by_example, history_of
from seqkit.pretrained.forecaster.plan import YEARS
from seqkit.recipe.member_names import REGRESSION
from seqkit.tasks.forecasting.grid import SCORES
from seqkit.tasks.heads import Blueprint, Quantiles
from seqkit.tasks.members import SeriesMember

HARMONICS = 3  # of each season, which is all that a week of days has
SQUARINGS = 11


class HarmonicRegression(Member):
    def __init__(self, blueprint: Blueprint) -> None:
        head, spec = blueprint.head, blueprint.members[REGRESSION]
        assert isinstance(head, Quantiles) and isinstance(spec, SeriesMember)
        self.head, self.spec, self.layers = head, spec, []
        self.basis = _basis(spec.seasons, head.window + head.horizon)

    def relevance(self, feed: Feed) -> Tensor:
        """It takes two cycles to tell a trend from a season. Below one and a half, it has no say."""
        cycles = ops.cast(feed["lengths"], "float32") / float(max(self.spec.seasons, default=2))
        return ops.reshape(ops.clip(2 * cycles - 3, 1e-6, 1.0), (-1, 1, 1, 1))

    def estimate(self, head: Head[Any], feed: Feed, recur: Recur) -> Tensor:
        _, values, observed = history_of(feed, self.head, self.spec.gaps)
        values, observed, window = ops.expand_dims(values, 2), ops.expand_dims(observed, 2), self.head.window
        count, terms = ops.sum(observed, axis=1, keepdims=True), self.basis.shape[1]

        def mean(steps: Tensor) -> Tensor:
            return ops.sum(steps * observed, axis=1, keepdims=True) / count

        level = mean(values)
        design = ops.ones_like(count) * self.basis  # (rows, window + horizon, terms)
        design -= mean(design[:, :window])
        design /= ops.sqrt(mean(design[:, :window] * design[:, :window]) + 1e-8)
        past = design[:, :window]
        weighted = past * observed / (count * float(terms))  # so that no eigenvalue is over 1
        system = ops.matmul(ops.transpose(weighted, (0, 2, 1)), past)
        wanted = ops.sum(weighted * (values - level), axis=1, keepdims=True)
        coefficients = neumann_solve(system, wanted, np.eye(terms, dtype="float32"), SQUARINGS)
        fitted = ops.sum(design * coefficients, axis=2, keepdims=True) + level
        errors = values - fitted[:, :window]
        inflation = (count + float(terms + 1)) / ops.maximum(count - float(terms + 1), 1.0)  # Akaike's FPE
        scores = np.append(SCORES, 0).astype("float32")  # the last gives the mean
        return by_example(
            fitted[:, window:] + ops.sqrt(mean(errors * errors) * inflation) * scores, self.head
        )


def _basis(seasons: list[int], steps: int) -> Array:
    time = np.arange(steps)
    columns = [time / steps]
    for season in seasons:
        for harmonic in range(1, min(season // 2, HARMONICS) + 1):
            angle = 2 * np.pi * harmonic * time / YEARS.get(season, season)
            columns += [np.cos(angle), np.sin(angle)][: 1 if 2 * harmonic == season else 2]
    return np.column_stack(columns).astype("float32")
