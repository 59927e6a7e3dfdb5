"""How each series' channels move together in training: a linear regression of each on a few others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Array
from seqkit.tasks.anomalies.limits import TRIM, tail_limit

MAX_PARTNERS = 3
MIN_ROWS = 40
MAX_ROWS = 5000  # a sample of a longer series is enough
MAX_UNEXPLAINED = 0.5  # of a channel's spread, on rows that the regression was not fitted to


@dataclass(frozen=True)
class Relation:
    channel: int
    partners: list[int]
    weights: list[float]
    intercept: float
    tolerance: float  # the limit of the residual
    seen: tuple[float, float]  # the range of the estimates in training, outside which it is untested

    def estimate(self, values: Array) -> Array:
        """Returns the channel's value as its partners give it, or NaN where they cannot tell."""
        estimate = values[:, self.partners] @ self.weights + self.intercept
        low, high = self.seen[0] - self.tolerance, self.seen[1] + self.tolerance
        return np.where((low <= estimate) & (estimate <= high), estimate, np.nan)


def estimates(relations: list[list[Relation]], series: Array, values: Array) -> tuple[Array, Array]:
    """Returns (rows, channels) estimates and tolerances. `series` indexes `relations`, or is -1 if new."""
    estimate, tolerance = np.full((2, *values.shape), np.nan)
    if any(relations):
        for rows in np.split(np.arange(len(series)), np.flatnonzero(np.diff(series)) + 1):
            for relation in relations[series[rows[0]]] if series[rows[0]] >= 0 else ():
                estimate[rows, relation.channel] = relation.estimate(values[rows])
                tolerance[rows, relation.channel] = relation.tolerance
    return estimate, tolerance


def fit_relations(values: Array) -> list[Relation]:
    """Fits one series' (rows, channels) values. A channel that no others predict well has no relation."""
    values = values[subsample(len(values), MAX_ROWS)]
    usable = np.flatnonzero(np.count_nonzero(~np.isnan(values), axis=0) >= MIN_ROWS)
    if len(usable) < 2:
        return []
    low, high = np.nanquantile(values[:, usable], [TRIM, 1 - TRIM], axis=0)
    values[:, usable] = np.clip(values[:, usable], low, high)  # so that a wild value tilts no line
    moving = usable[high > low]
    fitted = (_regress(values, moving[at], moving[partners]) for at, partners in _partners(values[:, moving]))
    return [relation for relation in fitted if relation]


def _partners(values: Array) -> Iterator[tuple[int, Array]]:
    """Yields each channel that the others explain, and those with which its partial correlation is high."""
    z = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    precision = np.linalg.inv(z.T @ z / len(z) + 1e-3 * np.eye(z.shape[1]))  # copies would be singular
    diagonal = np.diag(precision)
    partial = np.abs(precision - np.diag(diagonal)) / np.sqrt(np.outer(diagonal, diagonal))
    for channel in np.flatnonzero(diagonal > MAX_UNEXPLAINED**-2):
        best = np.argsort(-partial[channel], kind="stable")[:MAX_PARTNERS]
        yield int(channel), best[partial[channel, best] > partial[channel, best[0]] / 3]


def _regress(values: Array, channel: int, partners: Array) -> Relation | None:
    """Tests each half of the rows on the other's fit, since two channels that drift seem related."""
    columns = values[:, [channel, *partners]]
    columns = columns[~np.isnan(columns).any(axis=1)]
    if len(columns) < MIN_ROWS:
        return None
    mean, spread = columns.mean(axis=0), np.where(np.ptp(columns, axis=0), columns.std(axis=0), 1)
    z = (columns - mean) / spread
    y, x = z[:, 0], np.column_stack([z[:, 1:], np.ones(len(z))])
    late = np.arange(len(z)) >= len(z) // 2
    misses = [y[half] - x[half] @ np.linalg.lstsq(x[~half], y[~half])[0] for half in (late, ~late)]
    errors = np.abs(np.concatenate(misses))
    if errors.mean() >= MAX_UNEXPLAINED * np.abs(y).mean():
        return None
    weights = np.linalg.lstsq(x, y)[0][:-1] * spread[0] / spread[1:]
    intercept = float(mean[0] - mean[1:] @ weights)
    fitted = columns[:, 1:] @ weights + intercept
    tolerance = float(max(tail_limit(errors, 1), 0.05) * spread[0])  # an exact copy may be rounded
    seen = float(fitted.min()), float(fitted.max())
    return Relation(int(channel), partners.tolist(), weights.tolist(), intercept, tolerance, seen)
