"""Scoring a finished run. It loads no TensorFlow."""

from dataclasses import dataclass

import polars as pl

from seqkit.data.dataset import read_rows
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.errors import UserError, counted
from seqkit.notes import collect_notes, note
from seqkit.runs.folder import RunFolder
from seqkit.tasks.evaluation import Result, score
from seqkit.tasks.predictors import CachedPredictor
from seqkit.tasks.protocols import OptionalLabels, PredictsFromHistory


@dataclass(frozen=True)
class Evaluation:
    result: Result
    predictions: pl.DataFrame | None  # each prediction beside its target


def evaluate(run: RunFolder, data: object, with_predictions: bool) -> Evaluation:
    task, stored = run.task, run.metrics
    with collect_notes() as notes:
        if data is None:
            return Evaluation(run.held_out_scores(), run.held_out_predictions() if with_predictions else None)
        rows, examples = _load_examples(run, data)
        model = CachedPredictor(run.predictor) if with_predictions else run.predictor
        predictions = None
        if with_predictions:
            predictions = task.schema.as_written(task.predictions_with_targets(model, examples, rows))
        examples, learned = _exclude_learned(run, examples, rows)
        scored = score(task, model, run.baseline, examples, rows, "file", stored["parameters"], learned)
    return Evaluation({"run": stored["run"], **scored.result, "warnings": notes}, predictions)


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
