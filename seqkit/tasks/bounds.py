"""Bounds that a target's training values show: zero, a capacity, 100 for percentages, 1 for shares."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from seqkit.data.encoders.scaling import Scaling
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.heads import Limits
from seqkit.tasks.predictors import FunctionPredictor, Predictor
from seqkit.tasks.scores import defined

MIN_VISITS = 4  # separate visits to a bound, since a single plateau is only the latest level
MIN_SHARE = 0.03  # of the values that lie at a bound
NEAR = 0.05  # of the range, for values that crowd against 100 or 1
_PERCENT = re.compile(r"%|percent|prozent|(?<![a-z])pct(?![a-z])", re.IGNORECASE)
_SHARE = re.compile(r"(?<![a-z])(share|fraction|proportion|probability)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Bounds:
    """A forecast's bounds. Zero holds until a series is negative, and others until a window passes them."""

    never_negative: list[bool] = field(default_factory=list)  # by target: the graph itself clips at zero
    negative_in: dict[int, list[str]] = field(default_factory=dict)  # else `apply` does, but not in these
    shared: dict[int, Limits] = field(default_factory=dict)  # by target
    by_series: dict[int, dict[str, Limits]] = field(default_factory=dict)  # where a series has tighter ones

    @classmethod
    def fit(cls, values: Array, training: Rows, schema: Schema, offsets: Sequence[float]) -> Self:
        bounds, starts, ids = cls(), np.flatnonzero(training.first), schema.id
        for at, (name, column) in enumerate(zip(schema.targets, values.T, strict=True)):
            negative = np.fmin.reduceat(column, starts) < 0  # by series
            # The graph cannot tell series apart, nor where zero is once an offset is subtracted.
            bounds.never_negative.append(not negative.any() and not offsets[at])
            if ids and negative.any() and not negative.all():
                bounds.negative_in[at] = training.names(ids).filter(negative).to_list()
            elif offsets[at] and not negative.any():
                bounds.negative_in[at] = []
            shared = infer_bounds(name, column, name in schema.dialect.percentages)
            if shared != (None, None):
                bounds.shared[at] = shared
            if ids and len(starts) > 1:
                lows, highs = -_capacities(-column, starts), _capacities(column, starts)
                lows[(lows == 0) | (lows == shared[0])] = highs[highs == shared[1]] = np.nan
                if len(tighter := np.flatnonzero(~np.isnan(lows) | ~np.isnan(highs))):
                    limits = [(defined(lows[one]), defined(highs[one])) for one in tighter]
                    bounds.by_series[at] = dict(zip(training.names(ids)[tighter], limits, strict=True))
        return bounds

    def apply(self, model: Predictor, rows: Rows, schema: Schema) -> Predictor:
        if not (self.negative_in or self.shared or self.by_series):
            return model
        floors = {at: _zero_floor(rows, schema, at, series) for at, series in self.negative_in.items()}
        names = rows.names(schema.id).to_list() if self.by_series else []
        tables = [(at, np.array([limits], float)) for at, limits in self.shared.items()] + [
            (at, np.array([by_name.get(name, (None, None)) for name in names], float))
            for at, by_name in self.by_series.items()
        ]

        def bounded(examples: Examples) -> Array:
            outputs, inputs = model(examples), examples.main
            ends = inputs.starts + inputs.lengths - 1
            for at, floor in floors.items():
                outputs[:, :, at] = np.maximum(outputs[:, :, at].T, floor[ends]).T
            if not tables:  # which spares reading the windows
                return outputs
            series, (lowest, highest) = rows.sequence[inputs.starts], _ranges(inputs)
            for at, table in tables:
                low, high = table[series % len(table)].astype(lowest.dtype).T  # NaN where there is none
                low[lowest[:, at] < low], high[highest[:, at] > high] = np.nan, np.nan
                outputs[:, :, at] = outputs[:, :, at].T.clip(np.fmax(low, -np.inf), np.fmin(high, np.inf)).T
            return outputs

        return FunctionPredictor(model.name, bounded)


def infer_bounds(name: str, values: Array, percentage: bool = False) -> Limits:
    """Returns the bounds of values that are in order of time. Zero is never given as the lower bound.

    `percentage` says that the file wrote them with %.
    """
    whole = np.zeros(1, np.int64)
    low, high = (sign * _capacities(sign * values, whole)[0] for sign in (-1, 1))
    return defined(low) or None, _full_scale(name, values, percentage) if np.isnan(high) else float(high)


def without_offsets(bounds: dict[int, Limits], scaling: Scaling) -> dict[int, Limits]:
    """Keeps the bounds that the network can apply: it does not see the level of a target with an offset."""
    offsets = scaling.offsets
    return {at: limits for at, limits in bounds.items() if not offsets[at]}


def _ranges(windows: Spans) -> Array:
    """Returns each feature's minimum and maximum in each window, copying only a few windows at a time."""
    ranges = [
        [extreme.reduceat(piece.values, piece.starts) for extreme in (np.minimum, np.maximum)]
        for piece in windows.pieces()
    ]
    return np.concatenate(ranges, axis=1)


def _zero_floor(rows: Rows, schema: Schema, target: int, negative_in: list[str]) -> Array:
    """Returns for each row 0 while its series has never been negative, and from then on minus infinity."""
    before = np.zeros(len(rows.lengths), bool)
    if negative_in:
        before = rows.names(schema.id).is_in(negative_in).to_numpy()
    if rows.past and rows.past.lowest is not None:
        before = before | (rows.past.lowest[:, target] < 0)
    negative = (rows.frame[list(schema.targets)[target]] < 0).fill_null(False).to_numpy()
    so_far = np.cumsum(negative)
    holds = (so_far == (so_far - negative)[rows.start]) & ~before[rows.sequence]
    return np.where(holds, np.float32(0), np.float32(-np.inf))


def _capacities(values: Array, starts: Array) -> Array:
    """Returns each series' maximum if its values pile up there, as clipped values do, and else NaN."""
    lengths, highest = np.diff(starts, append=len(values)), np.fmax.reduceat(values, starts)
    at_top = values == (np.repeat(highest, lengths) if len(starts) > 1 else highest)
    count = np.diff(np.searchsorted(np.flatnonzero(at_top), np.append(starts, len(values))))
    often = count >= np.maximum(MIN_SHARE * lengths, MIN_VISITS)
    if often.any():
        visits = np.add.reduceat(at_top & ~np.append(False, at_top[:-1]), starts, dtype=np.int64)
        second = np.fmax.reduceat(np.where(at_top, np.nan, values), starts)
        below = np.add.reduceat(values == np.repeat(second, lengths), starts, dtype=np.int64)
        # The largest of some small counts is often reached too, but less often than the next.
        often &= (visits >= MIN_VISITS) & (count > below + 2 * np.sqrt(below))
    return np.where(often, highest, np.nan)


def _full_scale(name: str, values: Array, percentage: bool) -> float | None:
    """Returns 100 or 1 if the file says so, or if values crowd against it and are not trending past it."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    scale = 1.0 if high <= 1 and not percentage else 100.0
    if not (low >= 0 and scale / 2 < high <= scale):
        return None
    named = _SHARE.search(name) if scale == 1 else _PERCENT.search(name)
    halves = np.array_split(values > scale - NEAR * (scale - low), 2)
    crowded = all(half.sum() >= max(MIN_SHARE * len(half), MIN_VISITS) for half in halves)
    return scale if percentage or named or crowded else None
