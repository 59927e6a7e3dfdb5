"""Tags that mark entities (BIO, BIOES, BILOU): which may follow which, and the entities that they mark."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from seqkit.data.spans import Array

OUTSIDE = "O"
TAG = re.compile(r"([BIESLU])(-.+)")
FORBIDDEN = -1e9  # finite, so that some path is always the best


def mark_entities(labels: list[str]) -> bool:
    if set(labels) == {"B", "I", OUTSIDE}:
        return True
    tags = [TAG.fullmatch(label) for label in labels if label != OUTSIDE]
    roles = {tag[1] for tag in tags if tag}
    return all(tags) and (bool(roles & {"B", "I"}) if OUTSIDE in labels else roles >= {"B", "I"})


@dataclass(frozen=True)
class Scheme:
    """Each array has an entry for each label, and a last one, which is outside, for the code -1."""

    labels: list[str]
    kinds: list[str]
    kind: Array  # its place among `kinds`, or -1 outside an entity
    continues: Array  # I, E and L
    closes: Array  # E, L, S and U

    @classmethod
    def of(cls, labels: list[str]) -> Self:
        tags = [label if TAG.fullmatch(label) or label in ("B", "I") else OUTSIDE for label in labels]
        tags.append(OUTSIDE)
        kinds = sorted({tag[2:] for tag in tags if tag != OUTSIDE})
        kind = np.array([-1 if tag == OUTSIDE else kinds.index(tag[2:]) for tag in tags])
        continues, closes = (np.array([tag[0] in roles for tag in tags]) for roles in ("IEL", "ELSU"))
        return cls(labels, kinds, kind, continues, closes)

    def opens(self, codes: Array, first: Array) -> Array:
        """Whether each step begins an entity. As in conlleval, so does an I that continues nothing."""
        before = np.roll(codes, 1)
        goes_on = self.continues[codes] & (self.kind[before] == self.kind[codes]) & ~self.closes[before]
        return np.asarray((self.kind[codes] >= 0) & (first | ~goes_on))

    def entities(self, codes: Array, first: Array) -> Array:
        """At each entity's first step, a number from 1 that tells its kind and its length. Elsewhere 0."""
        opens, inside = self.opens(codes, first), self.kind[codes] >= 0
        marks = np.zeros(len(codes), np.int64)
        lengths = np.bincount(np.cumsum(opens)[inside] - 1, minlength=opens.sum())
        marks[opens] = lengths * len(self.kinds) + self.kind[codes[opens]]
        return marks

    def best_paths(self, scores: Array, lengths: Array) -> Array:
        """Viterbi: of (batch, steps, labels) log probabilities, the likeliest tags that are well formed."""
        kind, continues = self.kind[:-1], self.continues[:-1]
        is_open = (kind >= 0) & ~self.closes[:-1]
        must_go_on = is_open & np.isin(kind, kind[self.closes[:-1]])
        allowed = np.where(continues[:, None], is_open & (kind[:, None] == kind), ~must_go_on)
        moves = np.where(allowed, 0, FORBIDDEN)  # (to, from)
        best = scores[:, 0] + continues * FORBIDDEN
        came_from = np.empty(scores.shape, np.min_scalar_type(len(kind)))
        for step in range(1, scores.shape[1]):
            ways, running = best[:, None] + moves, (step < lengths)[:, None]
            came_from[:, step] = np.where(running, ways.argmax(axis=2), np.arange(len(kind)))
            best = np.where(running, ways.max(axis=2) + scores[:, step], best)
        paths, batch = np.empty(scores.shape[:2], np.int32), np.arange(len(scores))
        paths[:, -1] = (best + must_go_on * FORBIDDEN).argmax(axis=1)
        for step in range(scores.shape[1] - 1, 0, -1):
            paths[:, step - 1] = came_from[batch, step, paths[:, step]]
        return paths
