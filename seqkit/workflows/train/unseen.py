"""Leaving the examples that were learned from out of a training's held-out parts."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.dataset import Dataset
from seqkit.data.leakage.duplicates import near_duplicates
from seqkit.data.leakage.learned import Fingerprinter, copied
from seqkit.data.rows import GROUP, PART_NAMES, TEST, TRAIN, VALIDATION
from seqkit.data.spans import Array, Examples
from seqkit.errors import UserError, counted, quoted
from seqkit.notes import note
from seqkit.runs.folder import RunFolder


@dataclass(frozen=True)
class Unseen:
    left_out: list[int]  # of the scored part, by their place in it
    all_learned: bool  # the scored part is kept, since nothing else is left, and gives no verdict


def unseen_parts(
    parts: list[Examples], dataset: Dataset, start: RunFolder | None
) -> tuple[list[Examples], Unseen]:
    """`start` is a run to fine-tune. What it has learned may still steer training, but is not scored."""
    kept, scored, unseen = list(parts), TEST if len(parts[TEST]) else VALIDATION, Unseen([], False)
    for part in (part for part in (VALIDATION, TEST) if len(parts[part])):
        examples, name, learner = parts[part], PART_NAMES[part], "The network"
        learned = _find_duplicates(parts, part, dataset)
        if learned.all() and not isinstance(getattr(dataset.keys, name), int | float):
            problem = f"every {name} example is also among those that are learned from."
            raise UserError(f"{problem} Name a file of other rows, or a share to cut.", key=f"data.{name}")
        if start and part == scored:
            earlier = Fingerprinter(dataset.rows, dataset.schema).learned(examples, start.learned)
            learned, learner = learned | earlier, str(start.path) if earlier.any() else learner
            if earlier.any() and learned.all() and part == TEST and dataset.learnable < TEST:
                problem = f"{start.path} has learned from every test example. Name a file of other rows"
                raise UserError(f"{problem}, or set this to 0.", key="data.test")
        left_out = [] if learned.all() else np.flatnonzero(learned).tolist()
        if left_out:
            kept[part] = examples[~learned]
            found = counted(len(left_out), f"{name} example")
            note(f"{learner} has learned from {found}, so only the other {len(kept[part]):,} are held out.")
        unseen = Unseen(left_out, bool(learned.all()))  # the last part is the scored one
    _note_shared_subjects(dataset)
    return kept, unseen


def validation_leaks_into_test(dataset: Dataset) -> bool:
    """Whether a validation file has the subjects, or the future, of test rows cut from the training file."""
    if isinstance(dataset.keys.validation, int | float) or not isinstance(dataset.keys.test, int | float):
        return False
    rows, time = dataset.rows, dataset.schema.dated
    if time and dataset.keys.split == "time" and TEST in rows.part:
        times = rows.frame[time.name]
        if (times.filter(rows.part == VALIDATION) >= times.filter(rows.part == TEST).min()).any():
            note("The validation file is not all before the test rows, so it is not learned before scoring.")
            return True
    if found := _subjects_shared_with_test(dataset, VALIDATION):
        note(f"The validation file shares {found} with the test rows, so it is not learned before scoring.")
    return bool(found)


def _note_shared_subjects(dataset: Dataset) -> None:
    """Only a note, since a test file that the recipe names may be meant to have known subjects."""
    is_file = not isinstance(dataset.keys.test, int | float)
    if is_file and (found := _subjects_shared_with_test(dataset, TRAIN)):
        note(f"The test file shares {found} with training, so its scores are not for new ones.")


def _subjects_shared_with_test(dataset: Dataset, part: int) -> str | None:
    """Returns how many there are, in words."""
    rows, subject = dataset.rows, dataset.schema.subject
    if not subject:
        return None
    ours, tested = (set(rows.frame[GROUP].filter(rows.part == one).unique()) for one in (part, TEST))
    shared = (ours & tested) - {None}
    return f"{counted(len(shared), 'value')} of {quoted(subject)}" if shared else None


def _find_duplicates(parts: list[Examples], part: int, dataset: Dataset) -> Array:
    """Marks the examples of a part that are copies of those in the parts before it."""
    rows, schema, keys, examples = dataset.rows, dataset.schema, dataset.keys, parts[part]
    is_cut = all(isinstance(source, int | float) for source in (keys.validation, keys.test))
    by_group = keys.split in ("random", "id", schema.subject)
    if is_cut and (schema.windowed or schema.task_layout.plain_text or by_group):
        return np.zeros(len(examples), bool)  # the split has kept copies together
    if examples.origins is not None and not schema.windowed:  # with all rows at hand, rounding shows too
        copies = near_duplicates(rows, schema)[rows.sequence]
        return copied(copies[examples.origins], np.concatenate([copies[one.origins] for one in parts[:part]]))
    fingerprinter = Fingerprinter(rows, schema)
    return fingerprinter.learned(examples, fingerprinter.of(parts[:part]))
