"""Choosing which examples go through the network together."""

from collections.abc import Iterator

import numpy as np

from seqkit.data.spans import Array

POOL = 32  # batches whose examples are sorted by length together
ENOUGH_ROWS = 16


def subsample(count: int, most: int) -> Array:
    """At most `most` of the numbers below `count`, in order, and the same every time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def shuffled(lengths: Array, batch_size: int, size: int, seed: int, epoch: int) -> list[Array]:
    """An epoch's batches of `size` examples in all, which depend on nothing but these arguments.

    Examples of like length go together, so that little time is spent on padding.
    """
    random = np.random.default_rng([seed, epoch])
    order = random.choice(len(lengths), size, replace=False)
    # With few batches, exact sorting would give the same ones every epoch.
    blurred = lengths[order] * random.uniform(0.9, 1.1, size)
    if lengths.min() < lengths.max():
        order = order[np.lexsort((blurred, np.arange(size) // (POOL * batch_size)))]
    batches = [
        part for batch in np.array_split(order, -(-size // batch_size)) for part in _apart(batch, lengths)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def in_streams(count: int, batch_size: int, size: int, seed: int, epoch: int) -> list[Array]:
    """Like `shuffled`, but each row of a batch goes on with the example after its last."""
    starts = (
        np.random.default_rng([seed, epoch]).integers(count) + np.arange(batch_size) * count // batch_size
    )
    return [(starts + step) % count for step in range(-(-size // batch_size))]


def _apart(batch: Array, lengths: Array) -> list[Array]:
    """Takes the longest examples out of a batch where they would make it mostly padding."""
    own = lengths[batch]
    if own.max() < 256 or own.max() < 4 * own.mean():
        return [batch]
    long = own > own.max() // 2
    return [batch[long], *_apart(batch[~long], lengths)]


def by_length(lengths: Array, max_steps: int, enough_steps: int | None = None) -> Iterator[Array]:
    """Every example once, the longest first, in batches of at most `max_steps` with their padding.

    A batch ends sooner once it has `enough_steps`, and enough rows to share the cost of reading weights.
    """
    order = np.argsort(-lengths, kind="stable")
    begin = 0
    while begin < len(order):
        longest = max(int(lengths[order[begin]]), 1)
        rows = min(max_steps // longest, max((enough_steps or max_steps) // longest, ENOUGH_ROWS))
        batch = order[begin : begin + max(rows, 1)]
        if longest > 256:
            batch = batch[lengths[batch] > longest // 2]
        yield batch
        begin += len(batch)
