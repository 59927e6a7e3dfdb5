"""Where a run's data files are now. The project may have been moved or copied since training."""

import os
from pathlib import Path
from typing import Any

from seqkit.data.digests import digest_of
from seqkit.data.rows import PART_NAMES
from seqkit.recipe.keys import Data
from seqkit.recipe.sources import Pair, paths_in, without_part
from seqkit.runs.folder import RunFolder


def locations(run: RunFolder) -> list[Data]:
    """The recipe's data keys: with the files that moved along with the run, and then as they were written."""
    written = run.recipe.data
    moved = written.model_copy(update={part: _moved(run, getattr(written, part)) for part in PART_NAMES})
    return [written] if moved == written else [moved, written]


def _moved(run: RunFolder, source: Any) -> Any:
    if isinstance(source, Pair):
        return Pair(inputs=_moved(run, source.inputs), target=_moved(run, source.target))
    if isinstance(source, list):
        return [_moved(run, path) for path in source]
    trained_in = run.manifest.get("trained_in")
    if not (trained_in and isinstance(source, Path) and str(without_part(source)) in run.manifest["sources"]):
        return source  # a share of the rows, or a path that the user has corrected
    try:
        moved = Path(os.path.normpath(run.location.parent / os.path.relpath(source, trained_in)))
    except ValueError:  # they were on different drives of Windows
        return source
    return moved if _is_readable(moved) else source


def digests(run: RunFolder) -> set[str]:
    """Of the files as training read them. Data from Python or a pipe has none."""
    return {digest for part in run.manifest["source_digests"].values() for digest in part.values() if digest}


def changed_files(run: RunFolder, keys: Data) -> list[Path]:
    """Those that are there, and hold something else than training read."""
    known = digests(run)
    paths = [path for part in PART_NAMES for path in paths_in(getattr(keys, part))]
    return [path for path in paths if _is_readable(path) and _is_new(path, known)]


def missing_files(keys: Data) -> list[Path]:
    return [file for file in keys.files if not _is_readable(file)]


def _is_readable(path: Path) -> bool:
    return os.access(without_part(path), os.R_OK)


def _is_new(path: Path, known: set[str]) -> bool:
    digest = digest_of(path)
    return digest is not None and digest not in known
