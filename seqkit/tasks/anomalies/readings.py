"""A file's values, with all that scoring a step needs of the rows before it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.anomalies.normal_behaviour import UNBOUNDED, lagged, rows_since
from seqkit.tasks.anomalies.relations import Relation, estimates

CYCLES = 5  # past cycles whose median estimates a step's normal value


@dataclass(frozen=True, kw_only=True)
class Readings:
    """All the rows of a file, or a chunk of them."""

    forecasts: Examples  # for each row, from the rows before it
    values: Array  # (rows, channels), NaN where missing
    start: Array  # for each row, the first row of its segment, which has no break in time
    profile_at: Callable[[Array], dict[str, Array]]  # the normal profile's statistics for the given rows
    relations: list[list[Relation]]  # of each series in that profile
    signs: list[str]
    window: int
    horizon: int
    lag: int  # the season, or 1
    streamed: Rows | None  # in a stream; their state caches the last forecasts of each series

    @cached_property
    def profile(self) -> dict[str, Array]:
        return self.profile_at(np.arange(len(self.values)))

    @property
    def trending(self) -> Array:
        """Marks the (rows, channels) that have no normal range."""
        return np.asarray(self.profile["highest"] >= UNBOUNDED)

    @cached_property
    def related(self) -> tuple[Array, Array]:
        """Each value as the other channels give it, and how far from that it may be."""
        return estimates(self.relations, self.profile["series"], self.values)

    @cached_property
    def seasonal_median(self) -> Array:
        """The median of the values at the same phase of the last few cycles, ignoring missing ones."""
        cycle = self.lag if self.lag > 1 else self.horizon
        past = np.sort([lagged(self.values, self.start, cycle * (n + 1)) for n in range(CYCLES)], axis=0)
        middle = np.count_nonzero(~np.isnan(past), axis=0, keepdims=True) // 2  # NaN sorts last
        return np.asarray(np.take_along_axis(past, middle, axis=0)[0])

    def history(self, rows: Array, lookback: int) -> Array:
        """Returns these rows and up to `lookback` before each in its segment, sorted."""
        rows = np.unique(rows)
        begins = np.maximum(np.maximum(rows - lookback, self.start[rows]), np.append(0, rows[:-1] + 1))
        return Spans(self.values, begins, rows + 1 - begins).steps()

    def subset(self, rows: Array) -> Self:
        """Selects sorted rows. A new segment begins wherever rows are skipped."""
        first = (self.start[rows] == rows) | np.append(True, np.diff(rows) > 1)
        return replace(
            self,
            forecasts=self.forecasts[rows],
            values=self.values[rows],
            start=np.arange(len(rows)) - rows_since(first[:, None])[:, 0],
            profile_at=lambda selected: self.profile_at(rows[selected]),
        )


@dataclass(frozen=True, kw_only=True)
class Steps(Examples):
    """The forecast examples of some rows, with the readings of the earlier rows that their scores need."""

    readings: Readings
    rows: Array

    def sharing(self, other: Self) -> Self:
        """Shares the readings too: a split only changes where targets end, which they do not depend on."""
        return replace(super().sharing(other), readings=other.readings)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(super().__getitem__(rows), rows=self.rows[rows])
