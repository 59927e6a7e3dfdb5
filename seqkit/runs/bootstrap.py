"""A run's held-out score under seeded bootstrap draws, by which `compare` tests two runs without data."""

import hashlib
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.data.spans import Array
from seqkit.tasks.scores import Scores, bootstrap, significant_lead

COARSE_BLOCKS = 20

Draws = dict[str, Array]  # by "COUNT-DIGEST" of the blocks that were drawn, the finest first


def save_draws(scores: Scores, path: Path) -> None:
    """Also saves draws over equal blocks of examples, since a run with another window has other blocks."""
    partitions, examples = [scores.blocks], len(scores.blocks)
    if scores.blocks.max() >= COARSE_BLOCKS:
        partitions.append(np.arange(examples) * COARSE_BLOCKS // examples)
    draws: dict[str, Any] = {_partition_key(blocks): bootstrap(scores.gain, blocks) for blocks in partitions}
    np.savez(path, **draws)


def _partition_key(blocks: Array) -> str:
    return f"{blocks.max() + 1}-{hashlib.sha256(blocks.astype('<i8').tobytes()).hexdigest()}"


def load_draws(content: bytes) -> Draws:
    return dict(np.load(BytesIO(content)))


def observed_gain(draws: Draws) -> float:
    return float(next(iter(draws.values()))[0])


def is_significantly_better(first: Draws, second: Draws) -> bool | None:
    """The paired bootstrap test of `first` against `second`. None if they share no blocks to pair by."""
    name = next((name for name in first if name in second), None)
    return bool(significant_lead(first[name] - second[name], int(name.partition("-")[0]))) if name else None
