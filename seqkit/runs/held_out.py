"""Finding a run's held-out examples again in the recipe's files."""

from contextlib import suppress

import numpy as np

from seqkit.data.dataset import load_dataset
from seqkit.data.rows import PART_NAMES, Rows
from seqkit.data.spans import Examples
from seqkit.errors import UserError
from seqkit.runs import sources
from seqkit.runs.folder import RunFolder
from seqkit.tasks.evaluation import fingerprint


def held_out_examples(run: RunFolder, verb: str) -> tuple[Rows, Examples]:
    """Reloads them, since a run keeps their predictions but not their inputs. `verb` is for the error."""
    task, part = run.task, PART_NAMES.index(run.metrics["split"])
    rows = _reload_rows(run, part, verb)
    examples, parts = task.examples(rows)
    return rows, examples[np.delete(np.flatnonzero(parts == part), run.manifest["left_out"])]


def _reload_rows(run: RunFolder, part: int, verb: str) -> Rows:
    locations = sources.candidate_data_keys(run)
    for keys in locations:
        with suppress(UserError):
            rows = load_dataset(keys, run.task.task_layout).rows
            if run.was_scored_on(fingerprint(run.task, run.recipe, rows, part)):
                return rows
    keys = locations[0]
    raise data_changed_error(
        str((sources.missing_files(keys) or sources.changed_files(run, keys) or keys.files)[0]), verb
    )


def data_changed_error(file: str, verb: str) -> UserError:
    problem = "this data has changed or gone since training, so the held-out rows cannot be found again."
    return UserError(f"{problem} Name the file to {verb}.", file)
