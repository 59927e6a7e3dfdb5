"""Which examples a network has learned from, so that it is never scored on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seqkit.data.fingerprints import BASE, of_spans, of_texts
from seqkit.data.leakage.duplicates import normalized_text
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples, Spans

COMMONPLACE = 3  # times the usual count, past which an example is one that the data makes again and again
MAX_DUPLICATES = 0.03  # published test sets repeat a few training examples, and are scored whole
SHINGLE, SHINGLE_SAMPLING = 48, 16  # running text is known by one in 16 of its stretches of 48 tokens
MIN_SHINGLES = 0.25  # the share of a block's stretches by which it counts as learned


@dataclass(frozen=True)
class Fingerprinter:
    """Fingerprints depend on the encoder, which every run that goes on from another inherits."""

    rows: Rows
    schema: Schema

    def of(self, parts: Sequence[Examples]) -> Array:
        """Sorted, and with their repeats, which tell what is commonplace."""
        return np.sort(np.concatenate([self._prints(part) for part in parts]))

    def learned(self, examples: Examples, known: Array) -> Array:
        """Which of the examples have their fingerprint in `known`, other than by honest repetition."""
        prints = self._prints(examples)
        seen = copied(prints, known, self._overlap)
        if self.schema.running_text:
            owner = np.searchsorted(examples.main.starts, _shingles(examples).starts, side="right") - 1
            shares = np.bincount(owner, seen - MIN_SHINGLES, len(examples))
            return np.asarray((shares > 0) | (seen.any() & seen.all()))
        if not seen.any():  # a run may hold plain fingerprints, with no time and no normalized text
            plain = of_spans(examples.main)
            seen = seen if np.array_equal(plain, prints) else copied(plain, known, self._overlap)
        if not (self._overlap and seen.any()):
            return seen
        # A window that is cut short, or that lay across two parts, is new although its rows are not.
        ahead = self.schema.task_layout.rows_ahead(examples)
        covered = replace(examples.main, lengths=examples.main.lengths + ahead)[seen].covered()
        return np.asarray(covered[self._scored_rows(examples)])

    @property
    def _overlap(self) -> bool:
        return self.schema.task_layout.examples_overlap(self.schema)

    def _scored_rows(self, examples: Examples) -> Array:
        """The first row that each window predicts."""
        reads_own_row = not self.schema.task_layout.self_supervised
        return np.asarray(examples.main.starts + examples.main.lengths - reads_own_row)

    def _prints(self, examples: Examples) -> Array:
        frame, schema = self.rows.frame, self.schema
        if self.schema.running_text:
            return of_spans(_shingles(examples))
        if list(schema.inputs.values()) == ["text"] and examples.origins is not None:
            return of_texts(normalized_text(frame[next(iter(schema.inputs))].gather(examples.origins)))
        prints = of_spans(examples.main) if len(examples) else np.zeros(0, np.uint64)
        if self._overlap and schema.time:  # the same week of zeros at another time is another example
            times = frame[schema.time.name].to_physical().to_numpy()[self._scored_rows(examples)]
            prints = prints * np.uint64(BASE) + times.astype(np.float64).view(np.uint64)
        return prints


def copied(prints: Array, known: Array, by_chance: bool = False) -> Array:
    """Which of `prints` are in `known`, if more of them are than new data would repeat.

    With `by_chance`, new data is taken to repeat known examples as often as these repeat each other.
    """
    if not len(known) or not len(prints):
        return np.zeros(len(prints), bool)
    distinct, counts = np.unique(known, return_counts=True)
    at = np.minimum(np.searchsorted(distinct, prints), len(distinct) - 1)
    seen = distinct[at] == prints
    rare = counts <= COMMONPLACE * (1 if by_chance else np.median(counts))
    telling = ~seen | rare[at]
    expected = counts[rare & (counts > 1)].sum() / max(counts[rare].sum(), 1) if by_chance else 0
    margin = MAX_DUPLICATES + 3 * np.sqrt(expected * (1 - expected) / max(telling.sum(), 1))
    if not telling.any() or seen[telling].mean() <= expected + margin:
        return np.zeros(len(prints), bool)
    return np.asarray(seen if seen[telling].all() or by_chance else seen & telling)


def _shingles(examples: Examples) -> Spans:
    """Chosen by their first tokens, so that the same are chosen wherever a text is cut."""
    tokens, covered = examples.main.values, examples.main.covered()
    starts = np.flatnonzero(covered[:-SHINGLE] & covered[SHINGLE:])
    starts = starts[
        (tokens[starts] + 3 * tokens[starts + 1] + 7 * tokens[starts + 2]) % SHINGLE_SAMPLING == 0
    ]
    return Spans(tokens, starts, np.full(len(starts), SHINGLE))
