"""Explains anomaly scores by the channels, signs and steps that set them."""

from typing import Any

import numpy as np

from seqkit.notes import note
from seqkit.tasks.anomalies.alarms import THRESHOLD, Findings
from seqkit.tasks.shares import ranked_shares, shares


def score_importances(found: Findings, channels: list[str], reasons: list[str]) -> dict[str, Any]:
    """Each flagged step counts alike, and is shared among its channels that are over their limits."""
    flagged = found.score > THRESHOLD
    chosen = flagged if flagged.any() else found.channel >= 0
    if flagged.any() and not flagged.all():
        note(f"Explained the {flagged.sum():,} of {len(flagged):,} steps that are flagged.")
    elif not flagged.any():
        note("No step here is flagged, so this shows what came nearest to its limit.")
    evidence = found.evidence[chosen].astype(np.float64)
    evidence *= evidence >= flagged.any()
    by_channel = (evidence / evidence.sum(axis=1, keepdims=True)).sum(axis=0)
    names, index = np.unique(reasons, return_inverse=True)
    by_reason = np.bincount(index[found.reason[chosen]], minlength=len(names))
    spans = found.span[chosen]
    oldest_first = np.cumsum(np.bincount(spans, 1 / spans, minlength=2)[:0:-1])  # a span's steps share alike
    return {
        "examples": int(chosen.sum()),
        "inputs": ranked_shares(dict(zip(channels, by_channel, strict=True))),
        "reasons": ranked_shares({str(name): n for name, n in zip(names, by_reason, strict=True) if n}),
        "steps": shares(oldest_first),
        "block": 1,
    }
