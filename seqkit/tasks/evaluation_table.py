"""The table of `evaluate -o` and `cross-validate -o`: each prediction beside its target."""

from collections.abc import Sequence

import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.tasks.base import Task
from seqkit.tasks.prediction_table import joined
from seqkit.tasks.predictors import Predictor
from seqkit.tasks.protocols import Backtests


def evaluation_table(
    task: Task,
    model: Predictor,
    baseline: Predictor,
    examples: Examples,
    rows: Rows,
    levels: Sequence[float] = (),
    always_baseline: bool = False,
) -> pl.DataFrame:
    """A forecast also has its quantiles at `levels`, and the baseline's forecasts."""
    if isinstance(task, Backtests):
        ours = task.predictions_with_targets(model, examples, rows, levels)
    else:
        ours = task.predictions_with_targets(model, examples, rows)
        if not always_baseline:
            return ours
    theirs = task.predictions_with_targets(baseline, examples, rows)
    predicted = theirs.get_columns()[theirs.columns.index(task.first_prediction_column) :]
    added = [column.alias(f"baseline_{column.name}") for column in predicted if column.count()]  # no interval
    return joined(ours.get_columns(), added)
