"""Leaving the examples that were learned from out of a training's held-out parts."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.dataset import Dataset
from seqkit.data.duplicates import near_copies
from seqkit.data.learned import Fingerprinter, copied
from seqkit.data.rows import PART_NAMES, TEST, VALIDATION
from seqkit.data.spans import Array, Examples
from seqkit.errors import UserError, counted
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
        learned = _repeated(parts, part, dataset)
        if learned.all() and not isinstance(getattr(dataset.keys, name), int | float):
            problem = f"every {name} example is also among those that are learned from."
            raise UserError(f"{problem} Name a file of other rows, or a share to cut.", key=f"data.{name}")
        if start and part == scored:
            earlier = Fingerprinter(dataset.rows, dataset.schema).learned(examples, start.learned)
            learned, learner = learned | earlier, str(start.path) if earlier.any() else learner
            if earlier.any() and learned.all() and part == TEST:
                problem = f"{start.path} has learned from every test example. Name a file of other rows"
                raise UserError(f"{problem}, or set this to 0.", key="data.test")
        left_out = [] if learned.all() else np.flatnonzero(learned).tolist()
        if left_out:
            kept[part] = examples[~learned]
            found = counted(len(left_out), f"{name} example")
            note(f"{learner} has learned from {found}, so only the other {len(kept[part]):,} are held out.")
        unseen = Unseen(left_out, bool(learned.all()))  # the last part is the scored one
    return kept, unseen


def _repeated(parts: list[Examples], part: int, dataset: Dataset) -> Array:
    """Which examples of a part are copies of those in the parts before it."""
    rows, schema, keys, examples = dataset.rows, dataset.schema, dataset.keys, parts[part]
    is_cut = all(isinstance(source, int | float) for source in (keys.validation, keys.test))
    if is_cut and (schema.windowed or schema.prose or keys.split in ("random", "id", schema.subject)):
        return np.zeros(len(examples), bool)  # the split has kept copies together
    if examples.origins is not None and not schema.windowed:  # with all rows at hand, rounding shows too
        copies = near_copies(rows, schema)[rows.sequence]
        return copied(copies[examples.origins], np.concatenate([copies[one.origins] for one in parts[:part]]))
    prints = Fingerprinter(rows, schema)
    return prints.learned(examples, prints.of(parts[:part]))
