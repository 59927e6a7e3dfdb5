"""Tagging metrics: accuracy per step, and precision, recall and F1 per entity."""

from typing import Any

import numpy as np
import polars as pl

from seqkit.data.encoders.vocabulary import Vocabulary
from seqkit.data.spans import Array
from seqkit.tasks.scores import Scores, defined, loss_gain, match_gains, poolable
from seqkit.tasks.tagging.entities import Scheme


@poolable
def score_steps(
    tags: pl.Series, true_tags: pl.Series, first: Array, *, labels: list[str], entities: bool, blocks: Array
) -> Scores:
    predicted, truth = (Vocabulary(entries=labels).encode(one) - 1 for one in (tags, true_tags))
    known = truth >= 0  # a step with no tag is -1
    metrics = {"accuracy": defined(np.mean(predicted[known] == truth[known]))}
    details: dict[str, Any] = {"steps": int(known.sum())}
    accuracy = loss_gain(known & (predicted != truth))
    if not entities:
        hits = truth[predicted == truth]
        details["by_label"] = _rates_by_name(labels, hits, predicted[known], truth[known])
        return Scores(metrics, "accuracy", accuracy, blocks, details)
    scheme = Scheme.of(labels)
    hits, found, true = _match_entities(scheme, predicted, truth, first)
    kinds = [codes[codes > 0] % len(scheme.kinds) for codes in (true[hits], found, true)]
    details["by_entity"] = _rates_by_name(scheme.kinds, *kinds)
    metrics |= _rates(*(np.int64(len(codes)) for codes in kinds))
    gains = match_gains(hits, found > 0, true > 0) | {"accuracy": accuracy}
    return Scores(metrics, "f1", gains["f1"], blocks, details, other_gains=gains)


def entity_f1(scheme: Scheme, predicted: Array, truth: Array, first: Array) -> float:
    hits, found, true = _match_entities(scheme, predicted, truth, first)
    return float(2 * hits.sum() / max((found > 0).sum() + (true > 0).sum(), 1))


def _match_entities(scheme: Scheme, predicted: Array, truth: Array, first: Array) -> tuple[Array, ...]:
    """Returns where an entity has the right type and boundaries, then the predicted and the true entities.

    Predictions for steps with no true tag are ignored.
    """
    found, true = scheme.entities(np.where(truth >= 0, predicted, -1), first), scheme.entities(truth, first)
    return (found == true) & (true > 0), found, true


def _rates_by_name(names: list[str], hits: Array, found: Array, true: Array) -> dict[str, Any]:
    """The three arrays hold indices into `names`."""
    tallies = [np.bincount(codes, minlength=len(names)) for codes in (hits, found, true)]
    return {
        name: {**_rates(*tally), "examples": int(tally[2])}
        for name, *tally in zip(names, *tallies, strict=True)
    }


def _rates(hits: Any, found: Any, true: Any) -> dict[str, float | None]:
    with np.errstate(invalid="ignore"):
        rates = {"f1": 2 * hits / (found + true), "precision": hits / found, "recall": hits / true}
    return {name: defined(rate) for name, rate in rates.items()}
