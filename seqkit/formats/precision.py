"""Whether float32 is precise enough, or would round away small changes in large values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_EXACT = 2**24  # above it, float32 does not hold every whole number
MAX_RATIO = 1e5  # of a level to its changes, which float32 then rounds by about 1%
MAX_RATIO_IF_LARGE = 1e3
SAFETY_MARGIN = 10  # a later file must keep its digits even where it varies more than the training file
SAMPLED_VALUES = 20_000


def loses_precision(level: NDArray[Any], change: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each change is too small for float32 to resolve at its level."""
    level = np.abs(level)
    return np.asarray(level > change * np.where(level > MAX_EXACT, MAX_RATIO_IF_LARGE, MAX_RATIO))


def float_type(sequences: NDArray[Any]) -> type[np.floating[Any]]:
    """Chooses float32 or float64 for (examples, steps, features), from a sample of steps."""
    if not sequences.size or np.can_cast(sequences.dtype, np.float32):
        return np.float32
    examples, steps, features = sequences.shape
    count = min(max(SAMPLED_VALUES // features, 100), examples * steps)
    example, step = np.divmod(np.linspace(0, examples * steps - 1, count).astype(np.int64), steps)
    values = sequences[example, step].astype(np.float64)
    with np.errstate(invalid="ignore"):  # infinities are refused later
        changes = np.abs(values - sequences[example, np.maximum(step - 1, 0)])
    lossy = (changes > 0) & loses_precision(values, changes / SAFETY_MARGIN)
    double = (4 * lossy.sum(axis=0) > (changes > 0).sum(axis=0)).any() or (np.abs(values) > MAX_EXACT).any()
    return np.float64 if double else np.float32


def downcast(steps: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """Casts (steps, features) to float32, which halves their memory, unless they need float64."""
    with np.errstate(over="ignore"):  # a value that becomes infinite is refused by its row
        return np.ascontiguousarray(steps, float_type(steps[None]))
