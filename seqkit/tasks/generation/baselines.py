"""Baselines for text generation: n-gram counts with interpolated Kneser-Ney smoothing.

An n-gram's key is `context * vocabulary_size + last token`. The context is 0 for a single token, the
first token for a pair, and otherwise the place of the first n - 1 tokens among the keys of their order.
Keys therefore do not grow with n. A negative context is one that is unseen or begins before the span.
"""

from dataclasses import dataclass, replace

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Array, Examples
from seqkit.tasks.baselines.base import Baseline, batches, find

SMALL_ALPHABET = 256
BLOCK, MAX_BLOCKS = 1000, 1200  # a longer text is sampled in blocks of tokens


@dataclass(frozen=True)
class NGrams(Baseline):
    vocabulary_size: int
    sizes: Array  # (order,) how many of the keys are single tokens, pairs and so on
    keys: Array  # sorted within each order
    counts: Array

    @property
    def name(self) -> str:
        return f"{len(self.sizes)}-gram counts"

    def __call__(self, examples: Examples) -> Array:
        """Returns each example's summed negative log likelihood, in nats."""
        size, edges = self.vocabulary_size, np.cumsum(self.sizes)[:-1]
        orders = zip(np.split(self.keys, edges), np.split(self.counts, edges), strict=True)
        tables = [
            (keys, *_smooth(keys // size, counts, max(size, len(self.keys)))) for keys, counts in orders
        ]
        losses = np.zeros(len(examples))
        for rows in batches(examples.main):
            inputs, targets = examples.main[rows].padded(), examples.targets[rows].padded()
            probability, context = np.full(targets.shape, 1 / size), np.zeros(targets.shape, np.int64)
            for order, (keys, shares, backoffs) in enumerate(tables, 1):
                grams = find(keys, context * size + targets)
                probability = shares[grams] + backoffs[context] * probability
                context[:, 0], context[:, 1:] = -1, grams[:, :-1]
                if order == 1:
                    context[:] = inputs
            losses[rows] = -np.log(probability).sum(axis=1)
        return losses


def fit_ngram_models(train: Examples, vocabulary_size: int) -> list[Baseline]:
    """Fits models of a few orders from one pass of counting."""
    orders = (3, 5, 6) if vocabulary_size <= SMALL_ALPHABET else (2, 3)
    inputs, targets, follows = _unique_steps(train)
    models: list[Baseline] = []
    keys: list[Array] = []
    counts: list[Array] = []
    context, shorter = np.zeros(len(targets), np.int64), np.zeros(0, np.int64)
    for order in range(1, max(orders) + 1):
        steps, grams = context >= 0, np.full(len(targets), -1)
        distinct, grams[steps], occurrences = np.unique(
            context[steps] * vocabulary_size + targets[steps], return_inverse=True, return_counts=True
        )
        if counts:
            # A shorter gram counts once for each distinct token before it, and each time it opens a span.
            suffixes = np.empty(len(distinct), np.int64)
            suffixes[grams[steps]] = shorter[steps]
            counts[-1] = counts[-1] - np.bincount(suffixes, occurrences - 1, len(keys[-1])).astype(np.int64)
        keys.append(distinct)
        counts.append(occurrences)
        if order in orders:
            sizes = np.array([len(each) for each in keys])
            models.append(NGrams(vocabulary_size, sizes, np.hstack(keys), np.hstack(counts, dtype=np.int32)))
        context = inputs.astype(np.int64) if order == 1 else np.where(follows, np.roll(grams, 1), -1)
        shorter = grams
    return models


def _unique_steps(train: Examples) -> tuple[Array, Array, Array]:
    """Returns each step's input and target, and whether it follows the step before within a span.

    A step is taken once however many spans hold it: repeats would hide how many grams are rare.
    """
    spans = train.main[train.main.lengths > 0]
    covered = spans.covered()
    inputs, targets = spans.values[covered], train.targets.values[train.targets.covered()]
    follows = replace(spans, starts=spans.starts + 1, lengths=spans.lengths - 1).covered()[covered]
    steps = (subsample(len(inputs) // BLOCK + 1, MAX_BLOCKS)[:, None] * BLOCK + np.arange(BLOCK)).ravel()
    steps = steps[steps < len(inputs)]
    return inputs[steps], targets[steps], follows[steps] & (np.diff(steps, prepend=-2) == 1)


def _smooth(contexts: Array, counts: Array, context_count: int) -> tuple[Array, Array]:
    """Returns each n-gram's discounted probability, and each context's backoff weight.

    Both end with an entry for index -1: probability 0 for an unseen n-gram, weight 1 for an unseen context.
    """
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    discount = (once + 1) / (once + 2 * twice + 2)  # Ney's estimate, kept strictly between 0 and 1
    totals = np.bincount(contexts, counts, context_count + 1)
    distinct = np.bincount(contexts, minlength=context_count + 1)
    backoffs = np.where(distinct > 0, discount * distinct / totals.clip(min=1), 1)
    return np.append((counts - discount) / totals[contexts], 0), backoffs
