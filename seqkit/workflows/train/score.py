"""Predicting for a training's held-out examples, and scoring them."""

import polars as pl

from seqkit.data.batches import subsample
from seqkit.data.rows import PART_NAMES, TRAIN, VALIDATION
from seqkit.notes import collect_notes, note
from seqkit.tasks.evaluation import Scored, score
from seqkit.workflows.tensorflow_setup import release_memory
from seqkit.workflows.train.diagnostics import copies_of_target, overfitted, still_improving
from seqkit.workflows.train.fit import Fitted
from seqkit.workflows.train.prepare import Prepared

MAX_KEPT_BYTES = 64 * 2**20  # of the table of predictions, in memory


def score_held_out(prepared: Prepared, fitted: Fitted) -> Scored:
    task, part, baseline = fitted.task, prepared.scored_part, fitted.baseline
    if part == VALIDATION:
        note("There is no test set. These scores are from the validation rows, which also steered training.")
    release_memory()
    examples, split = prepared.parts[part], PART_NAMES[part]
    learned = part == TRAIN or prepared.unseen.all_learned
    scored = score(task, fitted.network, baseline, examples, prepared.rows, split, fitted.parameters, learned)
    scored.result["advice"] = [
        *copies_of_target(prepared.rows, task.schema),
        *overfitted(fitted.history, fitted.facts["kept_epoch"], prepared.recipe.train.tolerance),
        *still_improving(fitted.history, fitted.facts["stopped"]),
        *scored.result.get("advice", []),
    ]
    return scored


def predict_held_out(prepared: Prepared, fitted: Fitted) -> pl.DataFrame:
    """Returns each prediction beside its target, for a sample of the examples if all would be too large."""
    task, rows, examples = fitted.task, prepared.rows, prepared.parts[prepared.scored_part]
    with collect_notes():  # all that can be noted about these rows has been
        longest = examples[examples.targets.lengths.argmax(axis=0, keepdims=True)]
        size = task.predictions_with_targets(fitted.network, longest, rows).estimated_size()
        size *= (examples.targets.lengths.mean() + 1) / (longest.targets.lengths[0] + 1)
        kept = examples[subsample(len(examples), max(int(MAX_KEPT_BYTES / size), 1))]
        table = task.schema.as_written(task.predictions_with_targets(fitted.network, kept, rows))
    if len(kept) < len(examples):
        note(
            f"To stay small, the run keeps the predictions for a sample of {len(kept):,} of the "
            f"{len(examples):,} scored examples. The scores are of them all."
        )
    return table
