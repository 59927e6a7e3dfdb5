"""Forecasting recursively where future rows skip a holiday, and so reach past the horizon."""

from collections.abc import Callable

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples
from seqkit.data.time.horizon import Horizon, append_forecasts
from seqkit.notes import collect_notes
from seqkit.tasks.forecasting.grid import FORECAST, GRID, HIGH, LOW, LOWER, MEDIAN, UPPER, has_grid
from seqkit.tasks.predictors import Predictor

Windows = Callable[[Rows, Array, Rows], Examples]  # (history, origins, future rows) → the network's inputs


def forecast_recursively(
    model: Predictor, windows: Windows, schema: Schema, rows: Rows, horizon: Horizon, examples: Examples
) -> Array:
    """Feeds each quantile back on its own, since the interval would otherwise shrink to a first step's."""
    assert horizon.steps is not None
    outputs, paths = model(examples), []
    reach = outputs.shape[1]
    for output in range(outputs.shape[-1]):
        history, path = rows, [outputs[..., output]]  # (origins, horizon, targets)
        for done in range(reach, int(horizon.steps.max()), reach):
            history = append_forecasts(history, schema, horizon.grid(done - reach), path[-1])
            with collect_notes():  # what is filled in these rows is not the user's
                later = windows(history, np.flatnonzero(history.last), horizon.grid(done))
            path.append(model(later)[..., output])
        paths.append(np.concatenate(path, axis=1)[np.arange(len(examples))[:, None], horizon.steps - 1])
    return _in_order(np.stack(paths, axis=-1))


def _in_order(outputs: Array) -> Array:
    """Moves quantiles outwards where their paths have crossed."""
    outputs[..., LOWER] = np.minimum(outputs[..., LOWER], outputs[..., FORECAST])
    outputs[..., UPPER] = np.maximum(outputs[..., UPPER], outputs[..., FORECAST])
    if has_grid(outputs):
        grid = outputs[..., GRID]
        grid[..., [LOW, HIGH]] = outputs[..., [LOWER, UPPER]]
        grid[..., MEDIAN::-1] = np.minimum.accumulate(grid[..., MEDIAN::-1], axis=-1)
        grid[..., MEDIAN:] = np.maximum.accumulate(grid[..., MEDIAN:], axis=-1)
        outputs[..., [LOWER, UPPER]] = grid[..., [LOW, HIGH]]
    return outputs
