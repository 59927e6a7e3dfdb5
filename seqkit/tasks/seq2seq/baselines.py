"""Baselines that predict text, as a list of tokens for each example."""

from dataclasses import dataclass, replace

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.baselines.base import Baseline

MAX_EXAMPLES = 100_000
NEARBY = (-2, -1, 0, 1, 2)  # offsets from the same relative position in the target


@dataclass(frozen=True)
class TypicalText(Baseline):
    tokens: Array

    @property
    def name(self) -> str:
        return "one typical text" if len(self.tokens) else "no text at all"

    def __call__(self, examples: Examples) -> Array:
        return np.fromiter((self.tokens.tolist() for _ in range(len(examples))), object)


@dataclass(frozen=True)
class TokenForToken(Baseline):
    dictionary: Array  # from each input token to a target token

    @property
    def name(self) -> str:
        return "token-for-token dictionary"

    def __call__(self, examples: Examples) -> Array:
        inputs = examples.main
        translated = np.split(self.dictionary[_token_ids(inputs)], np.cumsum(inputs.lengths)[:-1])
        return np.fromiter((tokens.tolist() for tokens in translated), object)


def fit_text_baselines(train: Examples, targets: Spans, vocabulary: int | None) -> list[Baseline]:
    """Takes `targets` without start and end tokens, and the inputs' `vocabulary` size if they are tokens."""
    sample = subsample(len(train), MAX_EXAMPLES)
    inputs, targets = train.main[sample], targets[sample]
    return [_fit_typical(targets), *([_fit_dictionary(inputs, targets, vocabulary)] if vocabulary else [])]


def _token_ids(inputs: Spans) -> Array:
    """Returns the token ids, without their spelling features."""
    return np.asarray((inputs.values if inputs.values.ndim == 1 else inputs.values[:, 0])[inputs.steps()])


def _fit_typical(targets: Spans) -> TypicalText:
    """Picks the text with the most common bigrams, among those that are not short."""
    pairs = replace(targets, lengths=np.maximum(targets.lengths - 1, 0))
    at = pairs.steps()
    bigrams = targets.values[at].astype(np.int64) << 32 | targets.values[at + 1]
    _, which, counts = np.unique(bigrams, return_inverse=True, return_counts=True)
    sums = np.bincount(np.repeat(np.arange(len(pairs)), pairs.lengths), np.log(counts[which] + 1), len(pairs))
    best = np.argmax(sums / np.maximum(targets.lengths, np.median(targets.lengths)).clip(1))
    return TypicalText(targets.values[targets[best : best + 1].steps()])


def _fit_dictionary(inputs: Spans, targets: Spans, vocabulary: int) -> TokenForToken:
    """Maps each token to the target token that best co-occurs near its position, by the Dice coefficient."""
    tokens, row = _token_ids(inputs).astype(np.int64), np.repeat(np.arange(len(inputs)), inputs.lengths)
    share = (inputs.steps() - inputs.starts[row] + 0.5) / inputs.lengths[row]
    positions = (share * targets.lengths[row]).astype(np.int64)[:, None] + np.array(NEARBY)
    inside = (positions >= 0) & (positions < targets.lengths[row, None])
    partners = targets.values[(targets.starts[row, None] + positions)[inside]]
    pairs, together = np.unique(np.repeat(tokens, inside.sum(axis=1)) << 32 | partners, return_counts=True)
    token, partner = pairs >> 32, pairs & 0xFFFFFFFF
    dice = together / (np.bincount(token, together)[token] + np.bincount(partner, together)[partner])
    order = np.argsort(dice)
    dictionary = np.full(vocabulary, UNKNOWN, np.int32)
    dictionary[token[order]] = partner[order]  # the last one written is the best
    return TokenForToken(dictionary)
