"""Baselines for classification and regression: a constant, and linear models on simple features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.baselines.base import Baseline, batches
from seqkit.tasks.baselines.features import SUMMARIES, common_terms, summaries, tf_idf
from seqkit.tasks.baselines.solvers import Fit, fit_classes, fit_numbers

Solver = Callable[[Any, Array], list[Fit]]

MIN_EXAMPLES, MAX_EXAMPLES = 200, 50_000
MAX_NUMBERS = 40_000_000  # read in one fit
MAX_FEATURES = 2_000_000  # in one fit's dense matrix
MAX_TOKENS = 1_000_000
MAX_TERMS, MAX_WEIGHTS = 100_000, 2_000_000
SMALL_ALPHABET = 256


@dataclass(frozen=True)
class Constant(Baseline):
    title: str
    answer: Array  # (outputs,)

    @property
    def name(self) -> str:
        return self.title

    def __call__(self, examples: Examples) -> Array:
        return np.tile(self.answer, (len(examples), 1))


@dataclass(frozen=True)
class SummaryModel(Baseline):
    name = "linear model on summary features"

    centre: Array  # (SUMMARIES, features); an empty span is taken to lie here
    weights: Array  # (SUMMARIES, features, outputs), per unit of the unscaled summary
    bias: Array
    softmax: bool

    def __call__(self, examples: Examples) -> Array:
        logits = np.tile(self.bias, (len(examples), 1))
        for rows in batches(examples.main, self.centre.shape[1]):
            logits[rows] += np.tensordot(summaries(examples.main[rows]) - self.centre, self.weights, 2)
        return _softmax(logits) if self.softmax else logits


@dataclass(frozen=True)
class BagOfWords(Baseline):
    name = "bag of words"

    order: int
    terms: Array  # (terms,) sorted keys
    idf: Array
    weights: Array  # (terms, outputs)
    bias: Array
    softmax: bool

    def __call__(self, examples: Examples) -> Array:
        logits = np.tile(self.bias, (len(examples), 1))
        for rows in batches(examples.main, self.order + len(self.bias) // 4):
            spans, columns, values = tf_idf(examples.main[rows], self.order, self.terms, self.idf)
            spans, firsts = np.unique(spans, return_index=True)
            logits[rows[spans]] += np.add.reduceat(values[:, None] * self.weights[columns], firsts)
        return _softmax(logits) if self.softmax else logits


def classifiers(train: Examples, classes: int) -> list[Baseline]:
    """Fits candidates that predict probabilities, (examples, classes)."""
    labels = train.targets.values[train.targets.starts]
    constant = Constant("most common label", np.bincount(labels, minlength=classes) / len(labels))
    fit = _bags_of_words if train.main.values.ndim == 1 else _summary_models
    counts = np.bincount(labels[train.main.lengths > 0], minlength=classes)

    def solve(matrix: Any, sampled: Array) -> list[Fit]:  # restores the prior of an undersampled label
        ratios = counts.clip(min=1) / np.bincount(sampled, minlength=classes).clip(min=1)
        return [(weights, bias + np.log(ratios)) for weights, bias in fit_classes(matrix, sampled, classes)]

    return [constant, *fit(train.main, labels, classes, solve, True)]


def regressors(train: Examples) -> list[Baseline]:
    """Fits candidates that predict (examples, targets), with zero for a target that is always missing."""
    targets = train.targets.values[train.targets.starts].astype(np.float64)
    known = ~np.isnan(targets)
    constant = Constant("training mean", np.nansum(targets, axis=0) / known.sum(axis=0).clip(min=1))
    rows = np.flatnonzero(known.any(axis=1))
    fit = _bags_of_words if train.main.values.ndim == 1 else _summary_models

    def solve(matrix: Any, sampled: Array) -> list[Fit]:  # a target that the sample lacks keeps its mean
        fits = fit_numbers(matrix, sampled - constant.answer)
        return [(weights, bias + constant.answer) for weights, bias in fits]

    return [constant, *fit(train.main[rows], targets[rows], targets.shape[1], solve, False)]


def _summary_models(spans: Spans, truth: Array, outputs: int, solve: Solver, softmax: bool) -> list[Baseline]:
    if not spans.lengths.any():
        return []
    width = spans.values.shape[1]
    sample = _sample(
        spans, truth if softmax else None, MAX_NUMBERS // width, MAX_FEATURES // (SUMMARIES * width)
    )
    spans, features = spans[sample], np.zeros((len(sample), SUMMARIES, width))
    for rows in batches(spans, width):
        features[rows] = summaries(spans[rows])
    centre, scale = features.mean(axis=0), features.std(axis=0)
    # What varies by less than its type can tell is rounding, which scaling must not blow up.
    rounding = 1e-7 if spans.values.dtype == np.float32 else 1e-14
    scale[scale <= rounding * np.abs(features).max(axis=(0, 1))] = np.inf
    fits = solve(((features - centre) / scale).reshape(len(sample), -1), truth[sample])
    shape = (SUMMARIES, width, outputs)
    return [SummaryModel(centre, w.reshape(shape) / scale[..., None], bias, softmax) for w, bias in fits]


def _bags_of_words(spans: Spans, truth: Array, outputs: int, solve: Solver, softmax: bool) -> list[Baseline]:
    from scipy.sparse import csr_array

    if not spans.lengths.any():
        return []
    sample = _sample(spans, truth if softmax else None, MAX_TOKENS, MAX_EXAMPLES)
    spans = spans[sample]
    order = 3 if len(common_terms(spans, 1, SMALL_ALPHABET + 1)[0]) <= SMALL_ALPHABET else 2
    terms, idf = common_terms(spans, order, min(MAX_TERMS, MAX_WEIGHTS // outputs))
    cells = []
    for batch in batches(spans, order):
        rows, columns, values = tf_idf(spans[batch], order, terms, idf)
        cells.append((batch[rows].astype(np.int32), columns.astype(np.int32), values))  # SGD refuses int64
    rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
    fits = solve(csr_array((values, (rows, columns)), (len(spans), len(terms))), truth[sample])
    return [BagOfWords(order, terms, idf, w.astype(np.float32), bias, softmax) for w, bias in fits]


def _sample(spans: Spans, labels: Array | None, max_steps: int, max_spans: int) -> Array:
    """Samples the rows to fit on. Empty spans have no features to learn from."""
    rows = np.flatnonzero(spans.lengths)
    budget = max(min(int(max_steps / spans.lengths[rows].mean()), max_spans, MAX_EXAMPLES), MIN_EXAMPLES)
    if labels is None:
        return rows[subsample(len(rows), budget)]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    groups = sorted(np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1), key=len)
    kept = []
    for done, group in enumerate(groups):  # rare labels are kept whole, and the others share what is left
        kept.append(group[subsample(len(group), max(budget // (len(groups) - done), 1))])
        budget -= len(kept[-1])
    return np.sort(np.concatenate(kept))


def _softmax(logits: Array) -> Array:
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits
