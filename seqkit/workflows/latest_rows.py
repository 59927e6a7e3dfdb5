"""The rows that a forecast continues from when it is given no file."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from seqkit.data.dataset import load_dataset
from seqkit.errors import UserError
from seqkit.notes import note
from seqkit.runs import sources
from seqkit.runs.folder import RunFolder
from seqkit.tasks.protocols import PredictsFromHistory


def latest_rows(run: RunFolder) -> pl.DataFrame | None:
    """Returns each series' end in the recipe's files, or the run's copy if they are unchanged or gone."""
    if run.pinned_rows is not None or not isinstance(run.task, PredictsFromHistory):
        return run.pinned_rows
    keys = sources.current_data_keys(run)
    if not (changed := sources.changed_files(run, keys)):
        if sources.digests(run) and (gone := sources.missing_files(keys)):
            note(f"{gone[0]} is not there, so the forecast goes on from the rows that the run keeps.")
        return run.last_rows
    note(f"{changed[0]} is new or has changed since training, so the recipe's data was read again.")
    uncut = {part: 0 for part in ("validation", "test") if isinstance(getattr(keys, part), int | float)}
    keys = keys.model_copy(update=uncut | {"split": "time"})
    return run.task.kept_rows(load_dataset(keys, run.task.task_layout).rows)


def with_pinned_rows(run: RunFolder) -> RunFolder:
    """Returns a run that never reads the recipe's files again, as a server needs."""
    with suppress(UserError):  # requests that bring their own data must not depend on those files
        return replace(run, pinned_rows=latest_rows(run))
    note("The recipe's data cannot be read any more, so an empty request goes on from the end of training.")
    return replace(run, pinned_rows=run.last_rows)
