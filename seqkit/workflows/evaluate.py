"""Scoring a finished run. It loads no TensorFlow."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from seqkit.data.dataset import read_rows
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.errors import UserError, counted
from seqkit.notes import collect_notes, note
from seqkit.runs.folder import RunFolder
from seqkit.tasks.base import Task
from seqkit.tasks.evaluation import Result, score
from seqkit.tasks.forecasting.grid import select_quantiles
from seqkit.tasks.forecasting.task import Forecasting
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.predictors import CachedPredictor, Predictor
from seqkit.tasks.protocols import OptionalLabels, PredictsFromHistory
from seqkit.workflows.predict import check_options


@dataclass(frozen=True)
class Evaluation:
    result: Result
    predictions: pl.DataFrame | None  # each prediction beside its target


def evaluate(
    run: RunFolder, data: object, with_predictions: bool, quantiles: str | None = None
) -> Evaluation:
    task, stored, options = run.task, run.metrics, PredictOptions(quantiles=quantiles)
    check_options(run, options)
    with collect_notes() as notes:
        if data is None:
            return Evaluation(run.held_out_scores(), _held_out(run, options) if with_predictions else None)
        rows, examples = _load_examples(run, data)
        model = CachedPredictor(run.predictor) if with_predictions else run.predictor
        predictions = None
        if with_predictions:
            table = predictions_table(task, model, examples, rows, options.levels)
            predictions = task.schema.as_written(table)
        examples, learned = _exclude_learned(run, examples, rows)
        scored = score(task, model, run.baseline, examples, rows, "file", stored["parameters"], learned)
    return Evaluation({"run": stored["run"], **scored.result, "warnings": notes}, predictions)


def predictions_table(
    task: Task, model: Predictor, examples: Examples, rows: Rows, levels: Sequence[float]
) -> pl.DataFrame:
    """Returns each prediction beside its target and, if it is a forecast, its quantiles at `levels`."""
    if isinstance(task, Forecasting):
        return task.predictions_with_targets(model, examples, rows, levels)
    return task.predictions_with_targets(model, examples, rows)


def _held_out(run: RunFolder, options: PredictOptions) -> pl.DataFrame:
    table = run.held_out_predictions()
    if isinstance(run.task, Forecasting):
        return select_quantiles(table, run.task.schema.targets, options.levels)
    return table


def _exclude_learned(run: RunFolder, examples: Examples, rows: Rows) -> tuple[Examples, bool]:
    """Returns the examples to score, and whether the run has learned from them."""
    learned = run.learned_examples(examples, rows)
    if not learned.any():
        return examples, False
    if learned.all():
        return examples, True
    if isinstance(run.task, OptionalLabels) and not run.task.same_metric(examples[~learned], examples, rows):
        return examples, True
    note(
        f"the run has learned from {counted(int(learned.sum()), 'example')}, "
        f"so the scores are on the other {int((~learned).sum()):,}.",
        rows.source,
    )
    return examples[~learned], False


def _load_examples(run: RunFolder, data: object) -> tuple[Rows, Examples]:
    rows = read_rows(data, run.task.schema, with_targets=True)
    examples, _ = (task := run.task).examples(rows)
    if not len(examples):
        hint = (
            task.history_needed() if isinstance(task, PredictsFromHistory) else "An example needs a target."
        )
        raise UserError(f"{counted(len(rows), 'row')} make no example to score. {hint}", rows.source)
    return rows, examples
