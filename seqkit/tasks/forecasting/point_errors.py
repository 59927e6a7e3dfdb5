"""The metrics of a point forecast. Each is a sum of terms over a sum of weights, so that any parts add up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples
from seqkit.tasks.scores import Gain, loss_gain

SQUARED = ("rmse", "rmsse")  # these are the root of that ratio, and the mean is their best forecast
RELATIVE = ("wape", "bias")  # these weigh a step by its true value, and the others by 1


@dataclass(frozen=True)
class Scales:
    """The denominators of MASE and RMSSE, as (examples, channels), from each series up to the origin."""

    examples: Examples
    rows: Rows
    season: int

    @cached_property
    def absolute(self) -> Array:
        """The seasonal naive forecast's MAE."""
        return self._mean_change(lambda series: np.abs(series - self._earlier(series, self.season)))

    @cached_property
    def squared(self) -> Array:
        """The naive forecast's MSE from the first value that is not 0, as in the M5 competition."""

        def change(series: Array) -> Array:
            sold = np.nan_to_num(earlier := self._earlier(series, 1)) != 0
            so_far = np.cumsum(sold)
            return np.where(so_far > so_far[self.rows.start], np.square(series - earlier), np.nan)

        return self._mean_change(change)

    def _earlier(self, series: Array, steps: int) -> Array:
        return np.where(np.arange(len(series)) - steps >= self.rows.start, np.roll(series, steps), np.nan)

    def _mean_change(self, change: Callable[[Array], Array]) -> Array:
        origins, values = self.examples.targets.starts - 1, self.examples.targets.values
        first, means = self.rows.start[origins], np.empty((len(origins), values.shape[1]))
        for channel, series in enumerate(values.T):
            changes = change(series.astype(np.float64))
            total, count = np.nancumsum(changes), np.cumsum(~np.isnan(changes))
            total, count = (running[origins] - running[first] for running in (total, count))
            means[:, channel] = np.where(total > 0, total / np.maximum(count, 1), np.nan)
        return means


@dataclass(frozen=True)
class Errors:
    """Of a batch of the examples. The arrays are (examples, horizon, channels)."""

    forecast: Array
    truth: Array
    scales: Scales
    batch: slice

    @cached_property
    def signed(self) -> Array:
        return np.asarray(self.forecast - self.truth)

    def weighted(self, metric: str) -> tuple[Array, Array]:
        return weighted(TERMS[metric](self), np.abs(self.truth) if metric in RELATIVE else 1)


TERMS: dict[str, Callable[[Errors], Array]] = {
    "mae": lambda e: np.abs(e.signed),
    "rmse": lambda e: e.signed**2,
    "smape": lambda e: 200 * np.abs(e.signed) / np.maximum(np.abs(e.forecast) + np.abs(e.truth), 1e-30),
    "mase": lambda e: np.abs(e.signed) / e.scales.absolute[e.batch, None],
    "rmsse": lambda e: e.signed**2 / e.scales.squared[e.batch, None],
    "wape": lambda e: np.abs(e.signed),
    "bias": lambda e: e.signed,
}


def weighted(terms: Array, weights: Array | int = 1) -> tuple[Array, Array]:
    """Returns the terms and their weights, both 0 where a term is undefined."""
    undefined = np.isnan(terms)
    return np.where(undefined, 0, terms), np.where(undefined, 0, weights)


def from_totals(metric: str, terms: Array, weights: Array) -> Array:
    """Returns the metric, given sums of any shape. It is not finite where the weight is 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.sqrt(terms / weights) if metric in SQUARED else terms / weights)


def gain_of(metric: str, terms: Array) -> Gain:
    """Given each example's summed terms. The gain is on the metric's scale, and a bias is best at 0."""
    total, power = loss_gain(terms), 0.5 if metric in SQUARED else 1
    return lambda blocks, draws: -(np.abs(total(blocks, draws)) ** power)
