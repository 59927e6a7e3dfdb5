"""The progress that training reports to its callback. This module needs no TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seqkit.recipe.member_names import CHAIN

DIVERGED = "diverged"  # a reason for stopping


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    validation_loss: float | None
    learning_rate: float
    seconds: float


@dataclass(frozen=True)
class Progress:
    epoch: int
    epochs: int
    done: float  # the share of the training, from 0 to 1
    seconds_left: float  # if it does not stop early
    last_fit: bool
    history: list[Epoch]  # including the epochs before a resume
    finished: Epoch | None = None  # set once for each epoch, when it ends
    devices: str = "the CPU"
    member: str = CHAIN


@dataclass(frozen=True)
class TrainingLog:
    """How one member's training went."""

    history: list[Epoch]  # with the last fits
    epochs: int  # before those
    kept_epoch: int
    stopped: str

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "epochs": self.epochs,
            "kept_epoch": self.kept_epoch,
            "stopped": self.stopped,
            "last_fit_epochs": len(self.history) - self.epochs,
        }


TrainingCallback = Callable[[Progress], None]


def describe_stop(member: str, summary: dict[str, Any]) -> str:
    kept, count = summary["kept_epoch"], summary["epochs"]
    outcome = f"kept epoch {kept:,} of {count:,}" if kept else "gained too little to be kept"
    return f"{'Training' if member == CHAIN else 'Fine-tuning'} {summary['stopped']}, and {outcome}."


def describe_devices(kind: str, count: int) -> str:
    return f"the {kind}" if count == 1 else f"{count} {kind}s"
