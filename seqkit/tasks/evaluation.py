"""Selects the strongest baseline, and scores a predictor against it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from seqkit.data.batches import subsample
from seqkit.data.fingerprints import hash_float64_columns, of_column
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.heads import NextToken
from seqkit.tasks.predictors import Predictor
from seqkit.tasks.scores import Scores, beats

Result = dict[str, Any]  # what `--json` prints

MAX_VALIDATION_EXAMPLES = 20_000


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
        "precise": hash_float64_columns(frame.select(list(schema.targets | schema.inputs))),
        "horizon": recipe.data.horizon,
        "vocabulary": vocabulary,
    }


@dataclass(frozen=True)
class BestBaseline:
    """The strongest of a task's baselines on the validation set."""

    task: Task
    train: Examples
    validation: Examples
    rows: Rows

    @cached_property
    def _choice(self) -> tuple[list[Baseline], int]:
        sample = self.validation[subsample(len(self.validation), MAX_VALIDATION_EXAMPLES)]
        candidates = self.task.baselines(self.train)
        scores = [self.task.score(candidate, sample, self.rows).overall() for candidate in candidates]
        return candidates, scores.index(max(scores))

    def fitted_on(self, examples: Examples) -> Baseline:
        """Refits the best baseline. To be fair to it, pass all that the network was trained on."""
        candidates, best = self._choice
        refitted = candidates if examples is self.train else self.task.baselines(examples)
        chosen = (refitted if len(refitted) == len(candidates) else candidates)[best]
        return chosen.calibrated(candidates[best], self.validation)
