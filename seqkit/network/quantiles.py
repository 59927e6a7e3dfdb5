"""From a forecast's grid of quantiles to the graph's outputs: calibration, order and bounds.

A grid is (batch, horizon, channels, levels), and a mean or a forecast is (batch, horizon, channels).
All are in the targets' own units.
"""

from collections.abc import Callable

import numpy as np
from keras import ops

from seqkit.data.spans import INPUTS
from seqkit.network import padding
from seqkit.network.adapter import float32
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.tasks.forecasting.calibration import knot_weights, reading_matrix
from seqkit.tasks.forecasting.grid import HIGH, LOW, MEDIAN, SHARES
from seqkit.tasks.heads import Limits, Quantiles, series_count

NO_FLOOR = float(np.finfo("float32").min)


def forecast_outputs(
    spec: Quantiles,
    feed: dict[str, Tensor],
    grid: Tensor,
    mean: Tensor | None = None,
    forecast: Tensor | None = None,
) -> dict[str, Tensor]:
    """Returns `outputs`, `quantiles` and `mean`. The mean and the forecast default to the grid's."""
    bound = bounding(spec, feed)
    grid = bound(_in_order(_calibrated(grid, spec)))
    point = grid[:, :, :, MEDIAN : MEDIAN + 1] if forecast is None else bound(ops.expand_dims(forecast, 3))
    outputs = ops.concatenate([point, grid[:, :, :, LOW : LOW + 1], grid[:, :, :, HIGH : HIGH + 1]], axis=3)
    mean = mean_of(grid) if mean is None else bound(ops.expand_dims(mean, 3))[:, :, :, 0]
    return {"outputs": outputs, "quantiles": grid, "mean": mean}


def mean_of(grid: Tensor) -> Tensor:
    """Weighs each quantile by its share of the probability."""
    # The median is taken off, so that a flat grid gives just its value.
    median = ops.take(grid, np.array([MEDIAN], "int32"), axis=-1)
    return ops.sum((grid - median) * SHARES.astype("float32"), axis=-1) + ops.sum(median, axis=-1)


def bounding(spec: Quantiles, feed: dict[str, Tensor]) -> Callable[[Tensor], Tensor]:
    """Returns what clips (batch, horizon, channels, any) to the bounds that the window has not passed."""
    series, floors, ceilings = feed[INPUTS][:, :, : series_count(spec)], [], []
    if any(spec.never_negative):
        zeros = float32([0.0 if bound else NO_FLOOR for bound in spec.never_negative])
        floors.append(ops.where(ops.less(ops.min(series, axis=1, keepdims=True), 0.0), NO_FLOOR, zeros))
    if spec.bounds:
        low, high = limits(spec.bounds, series_count(spec))
        under, over = (
            ops.max(padding.zero_padding(excess, feed["lengths"]), axis=1, keepdims=True)
            for excess in (ops.subtract(low, series), series - high)
        )
        floors.append(ops.where(ops.less(-under, 0.0), NO_FLOOR, low))
        ceilings.append(ops.where(ops.less(-over, 0.0), -NO_FLOOR, high))

    def bound(values: Tensor) -> Tensor:
        for floor in floors:
            values = ops.maximum(values, ops.expand_dims(floor, 3))
        for ceiling in ceilings:
            values = ops.minimum(values, ops.expand_dims(ceiling, 3))
        return values

    return bound


def limits(bounds: dict[int, Limits], count: int) -> tuple[Tensor, Tensor]:
    """Returns each target's lower and upper bound."""
    floors, ceilings = np.array([bounds.get(index, (None, None)) for index in range(count)], "float32").T
    return np.nan_to_num(floors, nan=NO_FLOOR / 2), np.nan_to_num(ceilings, nan=-NO_FLOOR / 2)


def _calibrated(grid: Tensor, spec: Quantiles) -> Tensor:
    if not spec.calibration:
        return grid
    # Taken off, so that a high level loses no digits, and quantiles that tie at 0 stay exactly 0.
    lowest = grid[:, :, :, :1]
    offsets, weights = grid - lowest, knot_weights(len(spec.calibration), spec.horizon).astype("float32")
    first, *others = (
        ops.matmul(offsets, reading_matrix(places).astype("float32")) * shares[:, None, None]
        for places, shares in zip(spec.calibration, weights, strict=True)
    )
    return sum(others, first) + lowest


def _in_order(grid: Tensor) -> Tensor:
    """Takes the running maximum over the levels, by doubling, since rounding may cross close quantiles."""
    for shift in (2**power for power in range((len(LEVELS) - 1).bit_length())):
        grid = ops.maximum(grid, ops.concatenate([grid[:, :, :, :shift], grid[:, :, :, :-shift]], axis=3))
    return grid
