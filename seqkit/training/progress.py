"""The progress that training reports to its callback. This module needs no TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass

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


TrainingCallback = Callable[[Progress], None]


def describe_devices(kind: str, count: int) -> str:
    return f"the {kind}" if count == 1 else f"{count} {kind}s"
