"""Scores a predictor and compares it with its baseline."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from seqkit.data.fingerprints import of_column, of_precise_columns
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task
from seqkit.tasks.heads import NextToken
from seqkit.tasks.predictors import Predictor
from seqkit.tasks.scores import Scores, beats

Result = dict[str, Any]  # what `--json` prints


@dataclass(frozen=True)
class Scored:
    result: Result
    scores: Scores
    baseline_scores: Scores


def score(
    task: Task,
    predictor: Predictor,
    baseline: Predictor,
    examples: Examples,
    rows: Rows,
    split: str,
    parameters: int,
    learned: bool,
) -> Scored:
    """Scores both on the examples. `learned` says that the network was trained on them."""
    scores, baseline_scores = (task.score(one, examples, rows) for one in (predictor, baseline))
    for remark in scores.remarks:
        note(remark)
    result = {
        "task": task.name,
        "split": split,
        "examples": len(examples),
        "parameters": parameters,
        "metrics": scores.metrics,
        **scores.details,
        "baseline": {"name": baseline.name, "metrics": baseline_scores.metrics},
        "metric": scores.metric,
        "beats_baseline": None if learned else beats(scores, baseline_scores),
        "learned": learned,
    }
    return Scored(result, scores, baseline_scores)


def fingerprint(task: Task, recipe: Recipe, rows: Rows, part: int) -> dict[str, Any]:
    """Identifies the data that a score was computed on. It depends on no path, file format or window."""
    frame, schema, vocabulary = rows.frame.filter(rows.part == part), task.schema, None
    if isinstance(task.head(recipe), NextToken):
        vocabulary = of_column(pl.Series(sorted(filter(None, task.encoder.token_names))), "text")
    return {
        "targets": {name: of_column(frame[name], kind) for name, kind in schema.targets.items()},
        "inputs": {name: of_column(frame[name], kind) for name, kind in schema.inputs.items()},
        "precise": of_precise_columns(frame.select(list(schema.targets | schema.inputs))),
        "horizon": recipe.data.horizon,
        "vocabulary": vocabulary,
    }
