"""Forecast metrics: MAE, RMSE, sMAPE, MASE and interval coverage."""

from typing import Any

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples
from seqkit.tasks.predictors import Predictor
from seqkit.tasks.scores import Scores, contiguous_blocks, defined, loss_gain, poolable

VALUES_CHUNK = 250_000
COPYING_RATIO = 0.4  # forecasts this near the last value, as a share of its error, add nothing to it
METRICS = ("mae", "rmse", "smape", "mase", "coverage")


def score_forecasts(
    model: Predictor, examples: Examples, rows: Rows, names: list[str], season: int
) -> Scores:
    horizon, origins = int(examples.targets.lengths[0]), examples.targets.starts - 1
    mase_scales = _mase_scales(examples.targets.values, rows, origins, season)
    sums, counts = np.zeros((2, len(METRICS), horizon, len(names)))
    losses = np.zeros(len(examples))
    naive_error = distance = 0.0  # the naive forecast's error, and the distance from it
    size = max(VALUES_CHUNK // (horizon * len(names)), 1)
    for begin in range(0, len(examples), size):
        batch = slice(begin, begin + size)
        outputs, truth = model(examples[batch]), examples.targets[batch].padded()
        measured = _pointwise(outputs, truth, mase_scales[batch])
        latest = examples.main[batch].last(1).padded()[..., : len(names)]
        naive_error += np.nansum(np.abs(truth - latest))
        distance += np.abs(outputs[..., 0] - latest).sum()
        for index, values in enumerate(measured):
            sums[index] += np.nansum(values, axis=0)
            counts[index] += np.count_nonzero(values == values, axis=0)
        losses[batch] = np.nansum(measured[0], axis=(1, 2))
    blocks = contiguous_blocks(rows.sequence[origins], horizon)
    return _score_totals([(sums, counts, naive_error, distance)], losses, names=names, blocks=blocks)


@poolable
def _score_totals(folds: list[tuple[Any, ...]], losses: Array, *, names: list[str], blocks: Array) -> Scores:
    """Scores each fold's totals, since the metrics of every forecast step may not fit in memory."""
    sums, counts, naive_error, distance = (np.sum(part, axis=0) for part in zip(*folds, strict=True))
    horizon = sums.shape[1]  # of (METRICS, horizon, targets)
    by_target = {name: _means(sums[..., at], counts[..., at]) for at, name in enumerate(names)}
    details: dict[str, Any] = {"by_target": by_target} if len(names) > 1 else {}
    details["by_step"] = [{"step": at + 1, **_means(sums[:, at], counts[:, at])} for at in range(horizon)]
    details["naive_mae"] = defined(naive_error / counts[0].sum())
    copies = distance < COPYING_RATIO * naive_error and losses.sum() > 0.95 * naive_error
    remark = (
        "The forecasts merely repeat the last value, so on a plot they look good and are one step late. "
        f"Repeating it has an MAE of {details['naive_mae']:.4g}."
    )
    return Scores(_means(sums, counts), "mae", loss_gain(losses), blocks, details, [remark] if copies else [])


def _pointwise(outputs: Array, truth: Array, mase_scales: Array) -> list[Array]:
    """Returns each of METRICS as (examples, horizon, channels), with NaN where it is undefined."""
    forecast, lower, upper = np.moveaxis(outputs, -1, 0)
    error, rounded = np.abs(forecast - truth), truth.astype(outputs.dtype)
    return [
        error,
        error**2,
        200 * error / np.maximum(np.abs(forecast) + np.abs(truth), 1e-30),
        error / mase_scales[:, None],
        np.where(np.isnan(truth + lower), np.nan, (lower <= rounded) & (rounded <= upper)),
    ]


def _means(sums: Array, counts: Array) -> dict[str, float | None]:
    with np.errstate(invalid="ignore"):
        means = {name: sums[at].sum() / counts[at].sum() for at, name in enumerate(METRICS)}
    means["rmse"] = np.sqrt(means["rmse"])
    return {name: defined(mean) for name, mean in means.items()}


def _mase_scales(values: Array, rows: Rows, origins: Array, season: int) -> Array:
    """Returns MASE's denominator: the seasonal naive forecast's MAE over each series up to the origin."""
    comparable = np.arange(len(values)) - season >= rows.start
    errors = np.empty((len(origins), values.shape[1]))
    for channel, series in enumerate(values.T):
        changes = np.where(comparable, np.abs(series - np.roll(series, season)), np.nan)
        total, count = np.nancumsum(changes), np.cumsum(~np.isnan(changes))
        total, count = (running[origins] - running[rows.start[origins]] for running in (total, count))
        errors[:, channel] = np.where(total > 0, total / np.maximum(count, 1), np.nan)
    return errors
