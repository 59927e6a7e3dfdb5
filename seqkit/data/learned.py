"""Which examples a network has learned from, so that a run that goes on from it is not tested on them."""

from collections.abc import Sequence

import numpy as np

from seqkit.data.fingerprints import of_spans
from seqkit.data.rows import TEST, TRAIN, VALIDATION
from seqkit.data.spans import Array, Examples


def learned_from(parts: Sequence[Examples]) -> Array:
    """A fingerprint of each input. A later run inherits the encoding, and so makes the same ones."""
    return np.unique(of_spans(parts[TRAIN].inputs, parts[VALIDATION].inputs))


def unlearned_test(parts: Sequence[Examples], learned: Array) -> Examples:
    """An input that this data repeats across its own split, such as a week with no sales, stays in."""
    prints, own = of_spans(*(part.inputs for part in parts)), len(parts[TRAIN]) + len(parts[VALIDATION])
    return parts[TEST][~np.isin(prints[own:], np.setdiff1d(learned, prints[:own]))]
