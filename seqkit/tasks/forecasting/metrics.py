"""How far forecasts are from what happened."""

from typing import Any

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples
from seqkit.tasks.predictors import Predictor
from seqkit.tasks.scores import Scores, defined, less_of, poolable, runs_of

VALUES_CHUNK = 250_000
COPYING = 0.4  # forecasts this near the last value, as a share of its error, add nothing to it
MEASURES = ("mae", "rmse", "smape", "mase", "coverage")


def score_forecasts(
    model: Predictor, examples: Examples, rows: Rows, names: list[str], season: int
) -> Scores:
    horizon, origins = int(examples.targets.lengths[0]), examples.targets.starts - 1
    naive_errors = _naive_errors(examples.targets.values, rows, origins, season)
    sums, counts = np.zeros((2, len(MEASURES), horizon, len(names)))
    losses = np.zeros(len(examples))
    staying = moved = 0.0  # the naive forecast's error, and the distance from it
    size = max(VALUES_CHUNK // (horizon * len(names)), 1)
    for begin in range(0, len(examples), size):
        batch = slice(begin, begin + size)
        outputs, truth = model(examples[batch]), examples.targets[batch].padded()
        measured = _measure(outputs, truth, naive_errors[batch])
        latest = examples.main[batch].last(1).padded()[..., : len(names)]
        staying += np.nansum(np.abs(truth - latest))
        moved += np.abs(outputs[..., 0] - latest).sum()
        for index, values in enumerate(measured):
            sums[index] += np.nansum(values, axis=0)
            counts[index] += np.count_nonzero(values == values, axis=0)
        losses[batch] = np.nansum(measured[0], axis=(1, 2))
    blocks = runs_of(rows.sequence[origins], horizon)
    return _score_totals([sums], [counts], [staying], [moved], losses, names=names, blocks=blocks)


@poolable
def _score_totals(
    fold_sums: list[Array],
    fold_counts: list[Array],
    fold_staying: list[float],
    fold_moved: list[float],
    losses: Array,
    *,
    names: list[str],
    blocks: Array,
) -> Scores:
    """Totals for each fold, since every measure of every step of every forecast may not fit in memory."""
    sums, counts = np.sum(fold_sums, axis=0), np.sum(fold_counts, axis=0)  # (MEASURES, horizon, targets)
    horizon, staying, moved = sums.shape[1], sum(fold_staying), sum(fold_moved)
    by_target = {name: _metrics(sums[..., at], counts[..., at]) for at, name in enumerate(names)}
    details: dict[str, Any] = {"by_target": by_target} if len(names) > 1 else {}
    details["by_step"] = [{"step": at + 1, **_metrics(sums[:, at], counts[:, at])} for at in range(horizon)]
    details["naive_mae"] = defined(staying / counts[0].sum())
    copies = moved < COPYING * staying and losses.sum() > 0.95 * staying
    remark = (
        "The forecasts merely repeat the last value, so on a plot they look good and are one step late. "
        f"Repeating it has an MAE of {details['naive_mae']:.4g}."
    )
    return Scores(_metrics(sums, counts), "mae", less_of(losses), blocks, details, [remark] if copies else [])


def _measure(outputs: Array, truth: Array, naive_errors: Array) -> list[Array]:
    """Each of MEASURES as (examples, horizon, channels), NaN where it is undefined."""
    forecast, lower, upper = np.moveaxis(outputs, -1, 0)
    error, rounded = np.abs(forecast - truth), truth.astype(outputs.dtype)
    return [
        error,
        error**2,
        200 * error / np.maximum(np.abs(forecast) + np.abs(truth), 1e-30),
        error / naive_errors[:, None],
        np.where(np.isnan(truth + lower), np.nan, (lower <= rounded) & (rounded <= upper)),
    ]


def _metrics(sums: Array, counts: Array) -> dict[str, float | None]:
    with np.errstate(invalid="ignore"):
        means = dict(
            zip(
                MEASURES,
                (total.sum() / count.sum() for total, count in zip(sums, counts, strict=True)),
                strict=True,
            )
        )
    means["rmse"] = np.sqrt(means["rmse"])
    return {name: defined(mean) for name, mean in means.items()}


def _naive_errors(values: Array, rows: Rows, origins: Array, season: int) -> Array:
    """MASE's yardstick: the seasonal naive forecast's mean error over each series up to the origin."""
    comparable = np.arange(len(values)) - season >= rows.start
    errors = np.empty((len(origins), values.shape[1]))
    for channel, series in enumerate(values.T):
        changes = np.where(comparable, np.abs(series - np.roll(series, season)), np.nan)
        total, count = np.nancumsum(changes), np.cumsum(~np.isnan(changes))
        total, count = (running[origins] - running[rows.start[origins]] for running in (total, count))
        errors[:, channel] = np.where(total > 0, total / np.maximum(count, 1), np.nan)
    return errors
