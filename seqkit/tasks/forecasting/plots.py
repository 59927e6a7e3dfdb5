"""Plots of forecasts over their history."""

import numpy as np
import polars as pl

from seqkit.data.batches import subsample
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.tasks.forecasting.grid import FORECAST, LOWER, UPPER
from seqkit.tasks.heads import INTERVAL
from seqkit.tasks.plots.held_out import (
    MAX_POINTS,
    HeldOut,
    as_axis,
    axis_of,
    downsampled,
    part_of,
    series_name,
)
from seqkit.tasks.plots.kinds import Bars, Chart, Line, Lines, Plot
from seqkit.tasks.prediction_table import prediction_rows

MAX_CHARTS = 4
MAX_FORECASTS = 3  # on one chart, end to end
SHORT_HORIZON_POINTS = 60  # forecasts of one step join into a line
SAMPLED_VALUES = 500_000
SHADED = f"The shading is the {INTERVAL:.0%} interval."


def plot_held_out_forecasts(held: HeldOut, schema: Schema, horizon: int) -> list[Plot]:
    rows, origins = held.rows, held.examples.targets.starts - 1
    series = np.unique(series_ids := rows.sequence[origins])
    plots: list[Plot] = []
    for one, channel, left_out in _charts(schema, series[subsample(len(series), MAX_CHARTS)], len(series), 3):
        own = np.flatnonzero(series_ids == one)
        own = own[(origins[own[-1]] - origins[own]) % horizon == 0]
        own = own[-(SHORT_HORIZON_POINTS if horizon == 1 else MAX_FORECASTS) :]
        first, last, name = origins[own[0]], origins[own[-1]] + horizon, list(schema.targets)[channel]
        steps = np.arange(max(rows.start[first], first - max((last - first) // 2, 24)), last + 1)
        x_label, x = axis_of(schema, rows, steps)
        ahead = x[origins[own, None] + 1 + np.arange(horizon) - steps[0]]  # (forecasts, horizon)
        outputs = held.network(held.examples[own])[:, :, channel, [FORECAST, LOWER, UPPER]]
        if horizon == 1:
            ahead, outputs = ahead.T, outputs.transpose(1, 0, 2)
        lines = [
            downsampled("true", x, rows.frame[name][steps].to_numpy(), muted=True),
            *map(_forecast_line, ahead, outputs),
        ]
        reach = "one step" if horizon == 1 else f"up to {horizon:,} steps"
        caption = f"The last held-out forecasts, {reach} ahead. {SHADED} {left_out}".strip()
        title = f"Forecasts of {name}{series_name(schema, rows, int(first))}"
        plots.append(Lines(title, x_label, name, lines, caption=caption))
    return plots


def plot_error_by_step(held: HeldOut, horizon: int, channels: int) -> Plot:
    sample = held.sample(min(SAMPLED_VALUES // (horizon * channels), 2000))
    truth, errors = sample.targets.padded(), {}
    for name, predictor in (("network", held.network), ("baseline", held.baseline)):
        forecasts = predictor(sample)[..., 0]
        total, count = np.nansum(np.abs(forecasts - truth), axis=(0, 2)), (~np.isnan(truth)).sum(axis=(0, 2))
        errors[name] = total / np.where(count, count, np.nan)
    caption = part_of(len(sample), len(held.examples), "forecasts")
    if horizon == 1:
        values = [float(error[0]) for error in errors.values()]
        return Bars("Error one step ahead", "mean absolute error", list(errors), values, caption)
    lines = [
        downsampled(name, np.arange(1, horizon + 1), error, name == "baseline")
        for name, error in errors.items()
    ]
    return Lines("Error by step ahead", "steps ahead", "mean absolute error", lines, caption=caption)


def plot_forecasts(schema: Schema, predictions: pl.DataFrame, rows: Rows, horizon: int) -> list[Chart]:
    ends = prediction_rows(rows, every_row=False)
    plots: list[Chart] = []
    for one, channel, left_out in _charts(schema, np.arange(len(ends))[:MAX_CHARTS], len(ends), MAX_CHARTS):
        end, name = ends[one], list(schema.targets)[channel]
        steps = np.arange(max(rows.start[end], end - max(4 * horizon, 48)), end + 1)
        x_label, x = axis_of(schema, rows, steps) if schema.spacing else ("step", steps - end)
        ahead, *columns = predictions.slice(one * horizon, horizon).get_columns()[len(schema.id) :]
        outputs = np.column_stack(columns[len(columns) // len(schema.targets) * channel :][:3])
        history = downsampled("history", x, rows.frame[name][steps].to_numpy(), muted=True)
        title = f"Forecast of {name}{series_name(schema, rows, int(end))}"
        lines = [history, _forecast_line(as_axis(ahead), outputs)]
        plots.append(Lines(title, x_label, name, lines, caption=f"{SHADED} {left_out}".strip()))
    return plots


def _charts(schema: Schema, series: Array, total: int, limit: int) -> list[tuple[int, int, str]]:
    """Returns a series, a target and a caption for each chart. The last caption counts those left out."""
    channels, charts = len(schema.targets), total * len(schema.targets)
    pairs = [(int(one), channel) for one in series for channel in range(min(channels, limit))][:limit]
    left_out = part_of(len(pairs), charts, "series", "Shown are")
    return [(*pair, left_out if pair == pairs[-1] else "") for pair in pairs]


def _forecast_line(x: Array, outputs: Array) -> Line:
    stride = -(-len(x) * MAX_FORECASTS // (2 * MAX_POINTS))
    forecast, lower, upper = outputs[::stride].T
    return Line("forecast", x[::stride], forecast, (lower, upper))
