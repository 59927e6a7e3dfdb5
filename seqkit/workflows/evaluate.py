"""Scoring a finished run. It loads no TensorFlow."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from seqkit.data.dataset import load_dataset, read_rows
from seqkit.data.leakage.learned import Fingerprinter
from seqkit.data.rows import PART_NAMES, Rows
from seqkit.data.spans import Examples
from seqkit.errors import UserError, counted
from seqkit.notes import collecting, note
from seqkit.runs import sources
from seqkit.runs.folder import RunFolder
from seqkit.tasks.evaluation import Result, fingerprint, score
from seqkit.tasks.protocols import OptionalLabels, PredictsFromHistory


@dataclass(frozen=True)
class Evaluation:
    result: Result
    answers: pl.DataFrame | None  # each beside the true value


def evaluate(run: RunFolder, data: object, with_predictions: bool) -> Evaluation:
    task, stored = run.task, run.metrics
    current = _scores_are_current(run)
    if data is None and current and not with_predictions:
        return Evaluation(stored, None)
    with collecting() as notes:
        rows, examples = _as_scored(run) if data is None else _examples_in(run, data)
        answers = task.predictions_with_targets(run.predictor, examples, rows) if with_predictions else None
        answers = None if answers is None else task.schema.as_written(answers)
        if data is None and current:
            return Evaluation(stored, answers)
        if data is None:
            split, learned = stored["split"], stored.get("learned", stored["split"] == "train")
        else:
            split, (examples, learned) = "file", _unseen(run, examples, rows)
        scored = score(
            task, run.predictor, run.baseline, examples, rows, split, stored["parameters"], learned
        )
    return Evaluation({"run": stored["run"], **scored.result, "warnings": notes}, answers)


def _scores_are_current(run: RunFolder) -> bool:
    """Scores that were taken at a threshold which the run does not apply are not of its predictions."""
    threshold = run.metrics.get("threshold")
    return threshold is None or threshold == run.task.export_fields().get("threshold")


def _unseen(run: RunFolder, examples: Examples, rows: Rows) -> tuple[Examples, bool]:
    """The examples to score, and whether the run has learned from them."""
    learned = Fingerprinter(rows, run.task.schema).learned(examples, run.learned)
    if not learned.any():
        return examples, False
    # A run that records no `left_out` has fingerprints that cannot tell a copy from an honest repeat.
    if "left_out" not in run.manifest or learned.all():
        return examples, True
    if isinstance(run.task, OptionalLabels) and not run.task.same_metric(examples[~learned], examples, rows):
        return examples, True
    note(
        f"the run has learned from {counted(int(learned.sum()), 'example')}, "
        f"so the scores are on the other {int((~learned).sum()):,}.",
        rows.source,
    )
    return examples[~learned], False


def _examples_in(run: RunFolder, data: object) -> tuple[Rows, Examples]:
    rows = read_rows(data, run.task.schema, with_targets=True)
    examples, _ = (task := run.task).examples(rows)
    if not len(examples):
        hint = (
            task.history_needed() if isinstance(task, PredictsFromHistory) else "An example needs a target."
        )
        raise UserError(f"{counted(len(rows), 'row')} make no example to score. {hint}", rows.source)
    return rows, examples


def held_out(run: RunFolder, verb: str) -> tuple[Rows, Examples]:
    """A run keeps none of its held-out rows, so they are cut again from the recipe's files."""
    task, part = run.task, PART_NAMES.index(run.metrics["split"])
    rows = _rows_of_training(run, part, verb)
    examples, parts = task.examples(rows)
    return rows, examples[np.delete(np.flatnonzero(parts == part), run.manifest.get("left_out", []))]


def _rows_of_training(run: RunFolder, part: int, verb: str) -> Rows:
    locations = sources.locations(run)
    for keys in locations:
        with suppress(UserError):
            rows = load_dataset(keys, run.task.task_layout).rows
            if fingerprint(run.task, run.recipe, rows, part).items() >= run.manifest["scored"].items():
                return rows
    keys = locations[0]
    raise _lost(str((sources.missing_files(keys) or sources.changed_files(run, keys) or keys.files)[0]), verb)


def _as_scored(run: RunFolder) -> tuple[Rows, Examples]:
    """The history before the held-out rows may have changed too."""
    task, stored = run.task, run.metrics
    rows, examples = held_out(run, "score")
    if len(examples) != stored["examples"]:
        raise _lost(rows.source, "score")
    if not _scores_are_current(run):
        return rows, examples
    scores = task.score(run.predictor, examples, rows)
    now, then = (metrics[scores.metric] or 0 for metrics in (scores.metrics, stored["metrics"]))
    if not math.isclose(now, then, rel_tol=1e-3, abs_tol=1e-6):  # another machine may round differently
        raise _lost(rows.source, "score")
    return rows, examples


def _lost(file: str, verb: str) -> UserError:
    problem = "this data has changed or gone since training, so the held-out rows cannot be found again."
    return UserError(f"{problem} Name the file to {verb}.", file)
