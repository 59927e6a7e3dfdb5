"""Plots of forecasts over their history."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.tasks.heads import INTERVAL
from seqkit.tasks.plots.held_out import (
    MAX_POINTS,
    as_axis,
    axis_of,
    downsampled,
    part_of,
    series_name,
)
from seqkit.tasks.plots.kinds import Chart, Line, Lines
from seqkit.tasks.prediction_table import id_names, sequence_names

MAX_CHARTS = 4
SHADED = f"The shading is the {INTERVAL:.0%} interval."


def plot_forecasts(
    schema: Schema, predictions: pl.DataFrame, rows: Rows, targets: Sequence[str] = ()
) -> list[Chart]:
    """Plots the first series after their history: each of `targets`, or else what there is room for."""
    owners, sequences = id_names(predictions, schema.id), sequence_names(rows, schema.id)
    series, names = owners.unique(maintain_order=True), targets or list(schema.targets)
    plots: list[Chart] = []
    for one, name in islice(product(series[:MAX_CHARTS], names), max(MAX_CHARTS, len(targets))):
        ahead, *columns = predictions.filter(owners == one).get_columns()[len(schema.id) :]
        end = np.flatnonzero(rows.last)[(sequences == one).arg_true()[-1]]
        steps = np.arange(max(rows.start[end], end - max(4 * len(ahead), 48)), end + 1)
        x_label, x = axis_of(schema, rows, steps) if schema.spacing else ("step", steps - end)
        first = len(columns) // len(schema.targets) * list(schema.targets).index(name)
        history = downsampled("history", x, rows.frame[name][steps].to_numpy(), muted=True)
        lines = [history, forecast_line(as_axis(ahead), np.column_stack(columns[first : first + 3]))]
        title = f"Forecast of {name}{series_name(schema, rows, int(end))}"
        plots.append(Lines(title, x_label, name, lines, caption=SHADED))
    if left_out := part_of(len(plots), len(series) * len(names), "series", "Shown are"):
        plots[-1] = replace(plots[-1], caption=f"{SHADED} {left_out} Choose others with --series.")
    return plots


def forecast_line(x: Array, outputs: Array) -> Line:
    stride = -(-2 * len(x) // MAX_POINTS)
    forecast, lower, upper = outputs[::stride].T
    return Line("forecast", x[::stride], forecast, (lower, upper))
