"""Predicting for a training's held-out examples, and scoring them."""

from seqkit.data.rows import PART_NAMES, TRAIN, VALIDATION
from seqkit.notes import note
from seqkit.tasks.evaluation import Scored, score
from seqkit.workflows.tensorflow_setup import give_back_memory
from seqkit.workflows.train.diagnostics import advise
from seqkit.workflows.train.fit import Fitted
from seqkit.workflows.train.prepare import Prepared


def score_held_out(prepared: Prepared, fitted: Fitted) -> Scored:
    part, baseline = prepared.scored_part, fitted.baseline
    if part == VALIDATION:
        note("There is no test set. These scores are from the validation rows, which also steered training.")
    give_back_memory()
    examples, learned = prepared.parts[part], part == TRAIN or prepared.unseen.all_learned
    scored = score(
        fitted.task,
        fitted.network,
        baseline,
        examples,
        prepared.rows,
        PART_NAMES[part],
        fitted.parameters,
        learned,
    )
    advice = advise(prepared, fitted.history, fitted.training["kept_epoch"], fitted.training["stopped"])
    scored.result["advice"] = [*advice, *scored.result.get("advice", [])]
    return scored
