"""What a training's evidence suggests doing next. Where there is no evidence, nothing is said."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from seqkit.data.fingerprints import BASE, of_spans
from seqkit.data.rows import TEST, TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Examples
from seqkit.errors import quoted
from seqkit.training.progress import Epoch
from seqkit.workflows.prepare import Prepared
from seqkit.workflows.scoring import figure

CLEAR = 0.1  # a change of the loss, as a share of itself
SIZEABLE = 0.05  # and as a share of the first epoch's, since a loss near zero doubles by chance
LASTING = 3  # epochs
FEWEST_ROWS = 20
ENOUGH_ROWS, STRETCH = 100_000, 1000  # to find a copy in, and how many of them follow each other
COMMONPLACE = 3  # times in training, past which an example is one that the data makes again and again
MORE = {"finished its epochs": ("epochs", "epochs"), "reached its time limit": ("time", "time_limit")}


def advise(prepared: Prepared, history: Sequence[Epoch], kept_epoch: int, stopped: str) -> list[str]:
    return [
        *copies_of_target(prepared.rows, prepared.task.schema),
        *seen_in_training(prepared.parts[TRAIN], prepared.parts[TEST]),
        *overfitted(history, kept_epoch, prepared.recipe.train.tolerance),
        *still_improving(history, stopped),
    ]


def overfitted(history: Sequence[Epoch], kept_epoch: int, tolerance: float) -> list[str]:
    """The validation loss rose and stayed up, while the training loss went on falling."""
    losses = _validation_losses(history)
    if len(losses) <= LASTING:
        return []
    best, latest = int(np.argmin(losses)), min(losses[-LASTING:])
    then, now = history[best].loss, history[len(losses) - 1].loss
    rose = latest - losses[best] > max(CLEAR * losses[best], SIZEABLE * losses[0], tolerance)
    if not (rose and now < (1 - CLEAR) * min(then, latest)):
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
    """The validation loss fell clearly in the last quarter, when the learning rate was already small."""
    losses = _validation_losses(history)
    if stopped not in MORE or len(losses) < 2 or losses[-1] > min(losses):
        return []
    before = min(losses[: -max(len(losses) // 4, 1)])
    if before - losses[-1] <= SIZEABLE * max(before, losses[0]):
        return []
    what, key = MORE[stopped]
    return [
        f"The network was still improving when its {what} ran out: near the end, the validation loss fell "
        f"from {figure(before)} to {figure(losses[-1])}. Raise train.{key}."
    ]


def _validation_losses(history: Sequence[Epoch]) -> list[float]:
    """The last fit has none, and an epoch that diverged has no number."""
    losses = [epoch.validation_loss for epoch in history]
    return [loss for loss in losses if loss is not None and np.isfinite(loss)]


def copies_of_target(rows: Rows, schema: Schema) -> list[str]:
    """A forecast reads only the past of its inputs, which gives nothing away unless they are `known`."""
    plain = {name: kind for name, kind in schema.inputs.items() if kind in ("number", "category")}
    suspects = [name for name in plain if name in schema.known or not schema.series]
    targets = [name for name, kind in schema.targets.items() if kind in ("number", "category")]
    if schema.unsupervised or not suspects:
        return []
    answered = (rows.part == TRAIN) & (schema.every_row | rows.last)
    answered &= np.cumsum(answered) // STRETCH % (answered.sum() // ENOUGH_ROWS + 1) == 0
    return [
        f"The column {quoted(name)} looks like a copy of the target {quoted(target)}. Unless it is known "
        "before the answer is, leave it out of the inputs: the scores would not hold in use."
        for target in targets
        for name in suspects
        if _is_copy(rows.frame[name].filter(answered), rows.target(target, schema).filter(answered))
    ]


def _is_copy(column: pl.Series, target: pl.Series) -> bool:
    pairs = pl.DataFrame({"column": column, "target": target}).drop_nulls()
    if pairs.height < max(FEWEST_ROWS, target.count() / 2):
        return False
    if column.dtype.is_numeric() and target.dtype.is_numeric():
        # Changes from row to row, since yesterday's value of a slow series also follows today's closely.
        changes = pairs.select(pl.all().cast(pl.Float64).diff()).drop_nulls()
        return bool(abs(changes.select(pl.corr("column", "target")).item()) > 0.995)
    if max(pairs.select(pl.all().approx_n_unique()).row(0)) > pairs.height / 5:
        return False
    counts = pairs.group_by("column", "target").len()
    return _tells(counts, "column", "target") and _tells(counts, "target", "column")


def _tells(counts: pl.DataFrame, known: str, guessed: str) -> bool:
    """Whether knowing one removes nearly all the mistakes of guessing the other's commonest value."""
    total = counts["len"].sum()
    blind = total - counts.group_by(guessed).agg(pl.sum("len")).select(pl.max("len")).item()
    informed = total - counts.group_by(known).agg(pl.max("len")).select(pl.sum("len")).item()
    return bool(blind >= 5 and informed <= 0.02 * blind)


def seen_in_training(train: Examples, test: Examples) -> list[str]:
    """Repeats are no sign of a leak where most are of commonplace examples, such as a week with no sales."""
    if not len(test):
        return []
    both = of_spans(train.inputs, test.inputs)
    both *= np.uint64(BASE)
    both += of_spans(train.targets, test.targets)
    trained, tested = both[: len(train)], both[len(train) :]
    trained.sort()
    times = np.searchsorted(trained, tested, side="right") - np.searchsorted(trained, tested)
    times = times[times > 0]
    if len(times) < max(3, 0.02 * len(test)) or (times > COMMONPLACE).sum() > len(times) / 2:
        return []
    return [
        f"{len(times):,} of the {len(test):,} test examples also occur in training, with the same target. "
        "Unless new data will repeat them as often, remove the copies: the scores flatter the network."
    ]
