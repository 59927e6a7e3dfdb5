"""Advice for a rare label that is seldom the likeliest, but that a threshold would find."""

import numpy as np

from seqkit.data.spans import Array
from seqkit.errors import quoted

MAX_RECALL = 0.5  # a label that is found more often is not being missed
MIN_RECALL_GAIN = 0.1


def missed_labels(
    labels: list[str], truth: Array, likeliest: Array, at_threshold: Array, threshold: float
) -> list[str]:
    """Advises a threshold. `likeliest` and `at_threshold` are the predicted codes without and with it."""
    examples, before, after = (
        np.bincount(truth[kept], minlength=len(labels))
        for kept in (truth >= 0, likeliest == truth, at_threshold == truth)
    )
    is_missed = (before <= MAX_RECALL * examples) & (after - before > MIN_RECALL_GAIN * examples)
    if not is_missed.any():
        return []
    code = int(np.where(is_missed, after - before, 0).argmax())
    accuracies = [np.mean(predicted == truth) for predicted in (at_threshold, likeliest)]
    return [
        f"The rare label {quoted(labels[code])} is the likeliest in only {before[code]:,} of its "
        f"{examples[code]:,} examples. `predict --threshold {threshold:g}` would find {after[code]:,}, "
        f"with an accuracy of {accuracies[0]:.3f} in place of {accuracies[1]:.3f}."
    ]
