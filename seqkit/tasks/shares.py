"""The shares that `explain` reports. Those of a kind add up to 1, unless all are 0."""

import numpy as np

from seqkit.data.spans import Array


def shares(values: Array) -> list[float]:
    return [float(f"{share:.5g}") for share in values / (values.sum() or 1)]


def ranked_shares(totals: dict[str, float]) -> dict[str, float]:
    """Returns each name's share, the largest first."""
    named = zip(totals, shares(np.array(list(totals.values()))), strict=True)
    return dict(sorted(named, key=lambda pair: -pair[1]))
