"""Checkpoints: how far training has come, and the arrays that it needs to go on."""

import zipfile
from dataclasses import dataclass, field
from io import BytesIO
from math import inf
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from seqkit.data.spans import Array
from seqkit.errors import UserError
from seqkit.files import replacing
from seqkit.training.progress import Epoch


@dataclass
class Stretch:
    """Where the main training, or the last fit, stands."""

    seconds: float = 0.0
    epoch_start: int = 0  # the first step of the epoch under way
    epoch_seconds: float = 0.0
    epoch_loss: float = 0.0  # summed over its targets
    epoch_targets: float = 0.0
    ended: str | None = None  # and why


@dataclass
class State:
    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    best_loss: float = inf
    stretch: Stretch = field(default_factory=Stretch)


@dataclass(frozen=True)
class Checkpoint:
    state: State
    variables: list[Array]
    kept_weights: list[Array]


# JSON would turn a loss that is no number into null, but inside a tuple the setting reaches the dataclass.
_STATE = TypeAdapter(tuple[State], config=ConfigDict(ser_json_inf_nan="constants"))


def save(checkpoint: Checkpoint, path: Path) -> None:
    """One flat array, since an entry for each would cost a short epoch much of its time."""
    arrays = [array.ravel().view(np.uint8) for array in checkpoint.variables + checkpoint.kept_weights]
    state = np.frombuffer(_STATE.dump_json((checkpoint.state,)), np.uint8)
    with replacing(path) as file:
        np.savez(file, state=state, arrays=np.concatenate(arrays))


def load(content: bytes, variables: list[Array], weights: list[Array], path: Path | None) -> Checkpoint:
    """The arrays that are given tell the shapes and types."""
    try:
        with np.load(BytesIO(content)) as saved:
            [state], flat = _STATE.validate_json(saved["state"].tobytes()), saved["arrays"]
        likes = variables + (weights if state.kept_epoch else [])
        pieces = np.split(flat, np.cumsum([like.nbytes for like in likes[:-1]]))
        arrays = [
            piece.view(like.dtype).reshape(like.shape) for piece, like in zip(pieces, likes, strict=True)
        ]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise UserError(
            "this checkpoint is damaged. Delete it, and resume again.", str(path) if path else None
        ) from None
    return Checkpoint(state, arrays[: len(variables)], arrays[len(variables) :])
