"""Checkpoints: the training state, and the arrays that are needed to resume."""

import zipfile
from dataclasses import dataclass, field
from io import BytesIO
from math import inf
from pathlib import Path

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from seqkit.data.spans import Array
from seqkit.errors import UserError
from seqkit.files import atomic_write
from seqkit.training.progress import Epoch


@dataclass
class Phase:
    """The progress of one phase of training: the main one, or a last fit."""

    seconds: float = 0.0
    epoch_start: int = 0  # the first step of the current epoch
    epoch_seconds: float = 0.0
    epoch_loss: float = 0.0  # summed over its targets
    epoch_targets: float = 0.0
    ended: str | None = None  # the reason for stopping


@dataclass
class State:
    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0  # 0 is the weights from before training
    best_loss: float = inf
    stretch: Phase = field(default_factory=Phase)  # the current phase; checkpoints store this name


# JSON would turn a NaN loss into null. The setting reaches a dataclass only inside a tuple.
_STATE = TypeAdapter(tuple[State], config=ConfigDict(ser_json_inf_nan="constants"))


def save(state: State, arrays: list[Array], path: Path) -> None:
    """Writes one flat array, since an entry for each would cost a short epoch much of its time."""
    flat = np.concatenate([array.ravel().view(np.uint8) for array in arrays])
    with atomic_write(path) as file:
        np.savez(file, state=np.frombuffer(_STATE.dump_json((state,)), np.uint8), arrays=flat)


def load(
    content: bytes, variables: list[Array], weights: list[Array], path: Path | None
) -> tuple[State, list[Array], list[Array]]:
    """Returns the state, the variables and the kept weights, shaped and typed like the given arrays."""
    try:
        with np.load(BytesIO(content)) as saved:
            [state], flat = _STATE.validate_json(saved["state"].tobytes()), saved["arrays"]
        templates = variables + (weights if state.kept_epoch or state.best_loss < inf else [])
        pieces = np.split(flat, np.cumsum([like.nbytes for like in templates[:-1]]))
        arrays = [
            piece.view(like.dtype).reshape(like.shape) for piece, like in zip(pieces, templates, strict=True)
        ]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise UserError(
            "this checkpoint is damaged. Delete it, and resume again.", str(path) if path else None
        ) from None
    return state, arrays[: len(variables)], arrays[len(variables) :]
