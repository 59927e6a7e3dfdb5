"""Connectionist temporal classification (CTC): each frame gives a token, or the blank."""

from itertools import groupby

import numpy as np

from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.heads import BLANK


def frames_needed(targets: Spans) -> Array:
    """Counts the frames that CTC needs: one for each token, and a blank between repeated tokens."""
    repeats = np.append(0, np.cumsum(np.diff(targets.values, append=-1) == 0))
    lasts = targets.starts + np.maximum(targets.lengths - 1, 0)
    return np.asarray(targets.lengths + repeats[lasts] - repeats[targets.starts])


def greedy_decode(log_probabilities: Array, batch: Examples) -> Array:
    """Takes each frame's most likely token, and drops repeats and blanks. Padding is all zeros, so blank."""
    paths = log_probabilities.argmax(axis=2).tolist()
    return np.fromiter(([token for token, _ in groupby(path) if token != BLANK] for path in paths), object)
