"""Where a run's data files are now. The project may have been moved or copied since training."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqkit.data.loading.checksums import digest_of
from seqkit.data.rows import PART_NAMES
from seqkit.errors import UserError
from seqkit.recipe.keys import Data
from seqkit.recipe.sources import Pair, paths_in, source_of, without_part, would_match
from seqkit.runs.folder import RunFolder


def candidate_data_keys(run: RunFolder) -> list[Data]:
    """Returns the data keys with the files that moved along with the run, and then as they were written."""
    written = run.recipe.data
    moved = written.model_copy(
        update={part: _relocate_source(run, getattr(written, part)) for part in PART_NAMES}
    )
    return [written] if moved == written else [moved, written]


def _relocate_source(run: RunFolder, source: Any) -> Any:
    if isinstance(source, Pair):
        return Pair(inputs=_relocate_source(run, source.inputs), target=_relocate_source(run, source.target))
    if isinstance(source, list):
        return [_relocate_source(run, path) for path in source]
    if not (isinstance(source, Path) and _is_original_path(run, source)):
        return source  # a share of the rows, or a path that the user has corrected
    return moved if _is_readable(moved := _relocate(run, source)) else source


def _is_original_path(run: RunFolder, path: Path) -> bool:
    return str(without_part(path)) in run.manifest["sources"]


def _relocate(run: RunFolder, path: Path) -> Path:
    """Returns the path that lies relative to the run now as `path` did in training."""
    if trained_in := run.manifest["trained_in"]:
        with suppress(ValueError):  # they were on different drives of Windows
            return Path(os.path.normpath(run.location.parent / os.path.relpath(path, trained_in)))
    return path


def current_data_keys(run: RunFolder) -> Data:
    """Returns the data keys with the files where they are now, and the globs expanded again."""
    keys = candidate_data_keys(run)[0]
    for part, (folder, patterns) in run.manifest["globs"].items():
        if all(_is_original_path(run, path) for path in paths_in(getattr(run.recipe.data, part))):
            found = (source_of(part, patterns, one) for one in (_relocate(run, Path(folder)), Path(folder)))
            readable = (source for source in found if all(map(_is_readable, paths_in(source))))
            keys = keys.model_copy(update={part: next(readable, getattr(keys, part))})
    return keys


def would_read(run: RunFolder, file: Path) -> bool:
    """Whether one of the recipe's globs would match the file, once it is written."""
    return any(
        would_match(file, Path(pattern), _relocate(run, Path(folder)))
        for folder, patterns in run.manifest["globs"].values()
        for pattern in patterns
    )


def current_recipe_files(run: RunFolder) -> list[Path]:
    """Returns the files that the recipe names now, if the run was opened by its recipe."""
    from seqkit.recipe.loading import load_recipe

    with suppress(UserError):
        return load_recipe(run.opened_by, with_ranges=True).recipe.data.files if run.opened_by else []
    return []


def digests(run: RunFolder) -> set[str]:
    """Returns the checksums of the files as training read them. Data from Python or a pipe has none."""
    return {digest for part in run.manifest["source_digests"].values() for digest in part.values() if digest}


def changed_files(run: RunFolder, keys: Data) -> list[Path]:
    """Returns the files that exist, and whose content differs from what training read."""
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
