"""Working with sequences that are padded on the right, by their lengths and without masks.

Masks would cost ONNX its fused ops and some backends cuDNN, and `Conv1D` ignores them. Only
`keras.ops` is used, with no look at a tensor's size, so a saved model is made of stock parts.
"""

from typing import Any

import numpy as np
from keras import ops

Tensor = Any  # symbolic, or the backend's own


def positions(values: Tensor) -> Tensor:
    """(batch, steps): 0, 1, 2, ... in every row."""
    return ops.cumsum(ops.ones_like(values[:, :, 0], dtype="int32"), axis=1) - 1


def is_real(values: Tensor, lengths: Tensor) -> Tensor:
    """(batch, steps, 1): false for padding."""
    return ops.expand_dims(ops.less(positions(values), ops.expand_dims(lengths, 1)), 2)


def zero_padding(values: Tensor, lengths: Tensor) -> Tensor:
    return values * ops.cast(is_real(values, lengths), "float32")  # several times faster than `where`


def padding_penalty(values: Tensor, lengths: Tensor) -> Tensor:
    """(batch, steps, 1): added to the steps, it keeps padding out of a maximum or a softmax."""
    return ops.where(is_real(values, lengths), 0.0, -1e30)


def mean_over_steps(values: Tensor, lengths: Tensor) -> Tensor:
    return ops.sum(zero_padding(values, lengths), axis=1) / ops.expand_dims(ops.cast(lengths, "float32"), 1)


def pick(values: Tensor, steps: Tensor) -> Tensor:
    """Each row's own steps: (batch, ...) step numbers give (batch, ..., features)."""
    width = ops.sum(ops.ones_like(values[:, :, 0], dtype="int32"), axis=1)
    row_starts = ops.reshape(ops.cumsum(width, axis=0) - width, (-1,) + (1,) * (len(steps.shape) - 1))
    return ops.take(ops.reshape(values, (-1, values.shape[-1])), row_starts + steps, axis=0)


def last_step(values: Tensor, lengths: Tensor) -> Tensor:
    return pick(values, lengths - 1)


def reverse(values: Tensor, lengths: Tensor) -> Tensor:
    """Each row backwards by its own length, so that the padding stays on the right."""
    return pick(values, ops.maximum(ops.expand_dims(lengths - 1, 1) - positions(values), 0))


def in_groups(values: Tensor, lengths: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """(batch, groups, size, features), and each row's number of groups.

    They are counted back from the newest step, and the oldest is filled up with zeros.
    """
    groups = ops.floor_divide(lengths + (size - 1), size)
    shortfall = groups * size - lengths
    firsts = positions(values)[:, ::size] + ops.expand_dims(size - shortfall, 1)
    padded = ops.pad(values, ((0, 0), (size, size), (0, 0)))
    return pick(padded, ops.expand_dims(firsts, 2) + np.arange(size, dtype="int32")), groups
