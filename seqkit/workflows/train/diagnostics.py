"""Advice after training, on overfitting, underfitting and target leakage. It is given only on evidence."""

from collections.abc import Sequence

import numpy as np

from seqkit.data.leakage.target_leaks import leaking_inputs
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.errors import quoted
from seqkit.training.progress import Epoch
from seqkit.workflows.scoring import figure

MIN_CHANGE = 0.1  # a change of the loss, as a share of itself
MIN_CHANGE_OF_FIRST = 0.05  # and as a share of the first epoch's, since a loss near zero doubles by chance
MIN_EPOCHS = 3  # for which the validation loss must stay up
MIN_COPY_CORRELATION = 0.995
LIMIT_KEYS = {"finished its epochs": ("epochs", "epochs"), "reached its time limit": ("time", "time_limit")}


def overfitted(history: Sequence[Epoch], kept_epoch: int, tolerance: float) -> list[str]:
    """Gives advice if the validation loss rose and stayed up, while the training loss kept falling."""
    losses = _validation_losses(history)
    if len(losses) <= MIN_EPOCHS:
        return []
    best, latest = int(np.argmin(losses)), min(losses[-MIN_EPOCHS:])
    then, now = history[best].loss, history[len(losses) - 1].loss
    rose = latest - losses[best] > max(MIN_CHANGE * losses[best], MIN_CHANGE_OF_FIRST * losses[0], tolerance)
    if not (rose and now < (1 - MIN_CHANGE) * min(then, latest)):
        return []
    evidence = (
        f"The network overfitted: after epoch {best + 1} the validation loss rose from "
        f"{figure(losses[best])} to {figure(losses[-1])}, while the training loss fell to {figure(now)}."
    )
    if kept_epoch == len(losses):
        return [f"{evidence} Set train.patience to keep the best weights, or lower train.epochs."]
    remedy = "To do better, add data, add dropout or use fewer units."
    return [f"{evidence} The weights of epoch {kept_epoch} were kept. {remedy}"]


def still_improving(history: Sequence[Epoch], stopped: str) -> list[str]:
    """Gives advice if the validation loss still fell clearly in the last quarter, at a low learning rate."""
    losses = _validation_losses(history)
    if stopped not in LIMIT_KEYS or len(losses) < 2 or losses[-1] > min(losses):
        return []
    before = min(losses[: -max(len(losses) // 4, 1)])
    if before - losses[-1] <= MIN_CHANGE_OF_FIRST * max(before, losses[0]):
        return []
    what, key = LIMIT_KEYS[stopped]
    return [
        f"The network was still improving when its {what} ran out: near the end, the validation loss fell "
        f"from {figure(before)} to {figure(losses[-1])}. Raise train.{key}."
    ]


def _validation_losses(history: Sequence[Epoch]) -> list[float]:
    """Leaves out the last fit, which has no validation loss, and epochs that diverged."""
    losses = [epoch.validation_loss for epoch in history]
    return [loss for loss in losses if loss is not None and np.isfinite(loss)]


def copies_of_target(rows: Rows, schema: Schema) -> list[str]:
    """Warns of leaking inputs that the recipe names, or that were not close enough to be left out."""
    return [
        f"The column {quoted(name)} looks like a copy of the target {quoted(target)}. Unless it is known "
        "before the target is, leave it out of the inputs: the scores would not hold in use."
        for name, target in leaking_inputs(rows, schema, MIN_COPY_CORRELATION).items()
    ]
