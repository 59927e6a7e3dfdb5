"""A network's scores beside its baseline's."""

from typing import Any

import polars as pl

from seqkit.data.batches import subsample
from seqkit.data.encoders.text import TextEncoder
from seqkit.data.fingerprints import of_column, of_precise_columns
from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.heads import NextToken
from seqkit.tasks.inference import Graph
from seqkit.tasks.scores import beats

MAX_TO_CHOOSE_ON = 20_000
CLOSE = 1.25  # the largest ratio of two scores that is called close

Result = dict[str, Any]  # what `--json` prints


def best_baseline(
    task: Task, train: Examples, validation: Examples, learned_from: Examples, rows: Rows
) -> Baseline:
    """Chosen on the validation rows, then fitted on all that the network learned from, to be fair to it."""
    sample = validation[subsample(len(validation), MAX_TO_CHOOSE_ON)]
    candidates = task.baselines(train)
    best = max(range(len(candidates)), key=lambda at: task.score(candidates[at], sample, rows).overall())
    refitted = candidates if learned_from is train else task.baselines(learned_from)
    chosen = (refitted if len(refitted) == len(candidates) else candidates)[best]
    return chosen.calibrated(candidates[best], validation)


def compare(
    task: Task,
    graph: Graph,
    baseline: Baseline,
    examples: Examples,
    rows: Rows,
    split: str,
    parameters: int,
    learned: bool,
) -> Result:
    """`learned` says that the network has learned from these examples."""
    ours, theirs = (task.score(model, examples, rows) for model in (task.model(graph), baseline))
    for remark in ours.remarks:
        note(remark)
    return {
        "task": task.name,
        "split": split,
        "examples": len(examples),
        "parameters": parameters,
        "metrics": ours.metrics,
        **ours.details,
        "baseline": {"name": baseline.name, "metrics": theirs.metrics},
        "metric": ours.metric,
        "beats_baseline": None if learned else beats(ours, theirs),
        "learned": learned,
    }


def fingerprint(task: Task, recipe: Recipe, rows: Rows, part: int) -> dict[str, Any]:
    """What a score was taken on. It depends on no path, file format or window."""
    frame, schema, vocabulary = rows.frame.filter(rows.part == part), task.schema, None
    if isinstance(task.head(recipe), NextToken) and isinstance(task.encoder, TextEncoder):
        vocabulary = of_column(pl.Series(sorted(task.encoder.vocabulary.entries)), "text")
    return {
        "targets": {name: of_column(frame[name], kind) for name, kind in schema.targets.items()},
        "inputs": {name: of_column(frame[name], kind) for name, kind in schema.inputs.items()},
        "precise": of_precise_columns(frame.select(list(schema.targets | schema.inputs))),
        "horizon": recipe.data.horizon,
        "vocabulary": vocabulary,
    }


def verdict(result: Result) -> str:
    metric, baseline = result["metric"], result["baseline"]
    figures = f"{metric} {figure(result['metrics'][metric])} against {figure(baseline['metrics'][metric])}"
    if result["split"] == "train":
        return "Nothing was held out. These scores are on the training rows, and say nothing about new data."
    if result.get("learned"):
        return (
            f"The network has learned from rows that are scored here, so there is no verdict against "
            f"the baseline, {baseline['name']}. Score other rows."
        )
    if result["beats_baseline"] is None:
        low, high = sorted(scores["metrics"][metric] or 0 for scores in (result, baseline))
        if high - low > (CLOSE - 1) * min(abs(low), abs(high)):
            return f"There are too few examples to judge against the baseline, {baseline['name']}: {figures}."
        close = f"Too close to tell from the baseline, {baseline['name']}: {figures}."
        return (
            close if low == high else f"{close} The held-out set is too small to show that this gap is real."
        )
    if result["beats_baseline"]:
        return f"The network beats the baseline, {baseline['name']}: {figures}."
    return f"The network loses to the baseline, {baseline['name']}: {figures}. The simpler method wins here."


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 999.95 else f"{value:#.4g}"
