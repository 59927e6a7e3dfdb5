"""The layout of a forecast, and reading any quantile from its grid.

A predictor gives (origins, horizon, targets, 19): the forecast, its interval's lower and upper end, the
quantiles at `LEVELS`, and the mean. One with no grid, such as a baseline, gives only the first three.
"""

from collections.abc import Iterable, Sequence
from statistics import NormalDist

import numpy as np
import polars as pl

from seqkit.data.spans import Array, Arrays
from seqkit.errors import UserError
from seqkit.pretrained.forecaster.levels import LEVELS

FORECAST, LOWER, UPPER, GRID, MEAN = 0, 1, 2, slice(3, -1), -1  # along a predictor's last axis
LOW, MEDIAN, HIGH = map(LEVELS.index, (0.05, 0.5, 0.95))  # along the grid


def normal_scores(levels: Iterable[float]) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


SCORES = normal_scores(LEVELS)
SHARES = np.diff([0, *np.convolve(LEVELS, [0.5, 0.5], "valid"), 1])  # the probability nearest to each level


def has_grid(outputs: Array) -> bool:
    return bool(outputs.shape[-1] > GRID.start)


def from_graph(returned: Arrays) -> Array:
    """Joins a graph's outputs into a predictor's."""
    if "quantiles" not in returned:
        return returned["outputs"]
    return np.concatenate([returned["outputs"], returned["quantiles"], returned["mean"][..., None]], axis=-1)


def from_distribution(distribution: Array) -> Array:
    """Turns (..., 16), the quantiles and the mean, into a predictor's outputs. It forecasts the median."""
    return np.concatenate([distribution[..., [MEDIAN, LOW, HIGH]], distribution], axis=-1)


def locate(scores: Array) -> tuple[Array, Array]:
    """Returns the level of the grid below each normal score, and the share of the way to the next.

    Beyond the grid the share leaves 0 to 1, and so continues the outermost step.
    """
    below = np.clip(np.searchsorted(SCORES, scores, side="right") - 1, 0, len(SCORES) - 2)
    return below, (scores - SCORES[below]) / np.diff(SCORES)[below]


def quantile(grid: Array, level: float) -> Array:
    """Interpolates linearly in the normal score, which is exact for a normal distribution."""
    if level in LEVELS:
        return grid[..., LEVELS.index(level)]
    [below], [share] = locate(normal_scores([level]))
    low, high = grid[..., below], grid[..., below + 1]
    return np.asarray(np.minimum(low + float(share) * (high - low), high))


def quantile_column(target: str, level: float) -> str:
    return f"{target}_q{level}"


def forecast_columns(outputs: Array, targets: Iterable[str], levels: Sequence[float] = ()) -> list[pl.Series]:
    """Returns `NAME`, `NAME_lower`, `NAME_upper` and a `NAME_qLEVEL` for each level, target after target.

    The rows are each origin's steps ahead in turn.
    """
    columns = []
    for name, own in zip(targets, np.moveaxis(outputs, 2, 0), strict=True):
        values = {
            name: own[..., FORECAST],
            f"{name}_lower": own[..., LOWER],
            f"{name}_upper": own[..., UPPER],
        }
        values |= {quantile_column(name, level): quantile(own[..., GRID], level) for level in levels}
        columns += [pl.Series(column, array.ravel(), nan_to_null=True) for column, array in values.items()]
    return columns


def select_quantiles(table: pl.DataFrame, targets: Iterable[str], levels: Sequence[float]) -> pl.DataFrame:
    """Replaces the columns of each target's whole grid, if a table has them, by those of `levels`."""
    for name in targets:
        stored = [quantile_column(name, level) for level in LEVELS]
        if set(stored) <= set(table.columns):
            grid, at = table.select(stored).to_numpy(), table.get_column_index(stored[0])
            added = [pl.Series(quantile_column(name, level), quantile(grid, level)) for level in levels]
            columns = table.drop(stored).get_columns()
            table = pl.DataFrame([*columns[:at], *added, *columns[at:]])
        elif levels:
            raise UserError(
                "to stay small, this run keeps no quantiles of its held-out forecasts. "
                "Name a file to score, or leave out --quantiles."
            )
    return table
