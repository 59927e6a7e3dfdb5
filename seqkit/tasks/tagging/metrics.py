"""Tagging metrics: accuracy per step, and precision, recall and F1 per entity."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.encoders.vocabulary import Vocabulary
from seqkit.data.spans import Array
from seqkit.tasks.scores import Scores, defined, less_of, poolable
from seqkit.tasks.tagging.entities import Scheme


@poolable
def score_steps(
    tags: pl.Series, true_tags: pl.Series, first: Array, *, labels: list[str], entities: bool, blocks: Array
) -> Scores:
    predicted, truth = (Vocabulary(entries=labels).encode(one) - 1 for one in (tags, true_tags))
    scores = score_tags(predicted, truth, labels, blocks)
    return with_entities(scores, Scheme.of(labels), predicted, truth, first) if entities else scores


def score_tags(predicted: Array, truth: Array, labels: list[str], blocks: Array) -> Scores:
    """`truth` is -1 for a step that has no tag."""
    known = truth >= 0
    counted = (truth[predicted == truth], predicted[known], truth[known])
    tallies = [np.bincount(codes, minlength=len(labels)) for codes in counted]
    details = {"steps": int(known.sum()), "by_label": _rates_by_name(labels, tallies)}
    accuracy = defined(np.mean(predicted[known] == truth[known]))
    return Scores({"accuracy": accuracy}, "accuracy", less_of(known & (predicted != truth)), blocks, details)


def with_entities(scores: Scores, scheme: Scheme, predicted: Array, truth: Array, first: Array) -> Scores:
    """Adds entity metrics. An entity is correct only if its type and both its boundaries are."""
    found, true = _entity_codes(scheme, predicted, truth, first)
    hits, both = (found == true) & (true > 0), (found > 0).astype(int) + (true > 0)

    def gain(blocks: Array, draws: Array) -> Array:
        matched, total = (draws @ np.bincount(blocks, counts, draws.shape[1]) for counts in (hits, both))
        return np.asarray(2 * matched / np.maximum(total, 1))

    count = len(scheme.kinds)
    tallies = [np.bincount(marks[marks > 0] % count, minlength=count) for marks in (true[hits], found, true)]
    metrics = {**scores.metrics, **_rates(*(tally.sum() for tally in tallies))}
    details = {"steps": scores.details["steps"], "by_entity": _rates_by_name(scheme.kinds, tallies)}
    return replace(scores, metrics=metrics, metric="f1", gain=gain, details=details)


def entity_f1(scheme: Scheme, predicted: Array, truth: Array, first: Array) -> float:
    found, true = _entity_codes(scheme, predicted, truth, first)
    return float(2 * ((found == true) & (true > 0)).sum() / max((found > 0).sum() + (true > 0).sum(), 1))


def _entity_codes(scheme: Scheme, predicted: Array, truth: Array, first: Array) -> tuple[Array, Array]:
    """Returns the predicted and the true entities. Predictions for steps with no true tag are ignored."""
    return scheme.entities(np.where(truth >= 0, predicted, -1), first), scheme.entities(truth, first)


def _rates_by_name(names: list[str], tallies: list[Array]) -> dict[str, Any]:
    return {
        name: {**_rates(*tally), "examples": int(tally[2])}
        for name, *tally in zip(names, *tallies, strict=True)
    }


def _rates(hits: Any, found: Any, true: Any) -> dict[str, float | None]:
    with np.errstate(invalid="ignore"):
        rates = {"f1": 2 * hits / (found + true), "precision": hits / found, "recall": hits / true}
    return {name: defined(rate) for name, rate in rates.items()}
