"""A forecast's inputs as members that take one series at a time read them, and their outputs put back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from seqkit.data.spans import INPUTS
from seqkit.network.adapter import repeat_rows
from seqkit.network.members import Feed
from seqkit.network.padding import Tensor, gather_steps
from seqkit.tasks.heads import Quantiles, series_count


class History(NamedTuple):
    """Each is padded on the left."""

    inputs: Tensor  # (batch, window, features)
    values: Tensor  # (batch × channels, window), and 0 where nothing was observed
    observed: Tensor  # 1 or 0


def history_of(feed: Feed, head: Quantiles, gaps: dict[int, int]) -> History:
    window, channels = head.window, series_count(head)
    steps = ops.expand_dims(feed["lengths"], 1) + np.arange(-window, 0, dtype="int32")
    inputs = gather_steps(feed[INPUTS], ops.maximum(steps, 0))
    observed = real = repeat_rows(ops.cast(ops.clip(steps + 1, 0, 1), "float32"), channels)
    if gaps:
        flagged = np.array([target in gaps for target in range(channels)], "float32")
        flags = features_at(inputs, [gaps.get(target, 0) for target in range(channels)]) * flagged
        observed = real * (1 - row_per_channel(flags, window))
        observed += real * (1 - ops.max(observed, axis=1, keepdims=True))  # all missing: read as filled
    return History(inputs, row_per_channel(inputs[:, :, :channels], window) * observed, observed)


def features_at(values: Tensor, indices: Sequence[int]) -> Tensor:
    return ops.take(values, np.array(indices, "int32"), axis=2)


def row_per_channel(values: Tensor, steps: int) -> Tensor:
    """Turns (batch, steps, channels) into (batch × channels, steps)."""
    return ops.reshape(ops.transpose(values, (0, 2, 1)), (-1, steps))


def by_example(rows: Tensor, head: Quantiles) -> Tensor:
    """Turns (batch × channels, horizon, outputs) into (batch, horizon, channels, outputs)."""
    return ops.transpose(
        ops.reshape(rows, (-1, series_count(head), head.horizon, rows.shape[2])), (0, 2, 1, 3)
    )
