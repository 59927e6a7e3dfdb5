"""Matching media files to the rows of a target file that name them."""

from dataclasses import replace
from pathlib import PurePosixPath
from unicodedata import normalize

import numpy as np
import polars as pl

from seqkit.data import columns
from seqkit.data.loading.concat import reshaped
from seqkit.errors import counted, listed, quoted
from seqkit.formats.table import FILE, Table
from seqkit.media.kinds import EXTENSIONS
from seqkit.notes import note

NAME_THEN_TEXT = r"^(?<name>[^\s|,]*)[\s|,]*(?<text>.*)$"


def match_by_file_name(inputs: Table, targets: Table, wanted: list[str]) -> tuple[Table, Table]:
    """For media, returns an input row for each target row, and the targets without their column of names."""
    if FILE not in inputs.frame.columns or not _holds_media(inputs.frame[FILE]):
        return inputs, targets
    paths = inputs.frame[FILE]
    # As little of each path as tells them apart: its stem, or else its folders or its extension too.
    depths = range(1, paths.str.split("/").list.len().to_numpy().max() + 1)
    forms = [(depth, stem) for stem in (True, False) for depth in depths]
    form = next((form for form in forms if len(set(_path_tails(paths, *form))) == len(paths)), forms[-1])
    rows = {name: row for row, name in enumerate(_path_tails(paths, *form))}

    frame, taken = targets.frame, [columns.find(targets, name) for name in wanted]
    if targets.prose:
        frame = frame["text"].str.extract_groups(NAME_THEN_TEXT).struct.unnest()
    candidates = [one for one in frame if one.name not in taken and not one.dtype.is_nested()]
    found = {one.name: len(rows.keys() & _path_tails(one, *form)) for one in candidates if frame.width > 1}
    name_columns = [name for name in found if _holds_media(frame[name])]
    name_columns = name_columns or [name for name in found if 2 * found[name] > min(len(paths), frame.height)]
    if not name_columns:
        note(f"{targets.source} names no files, so its rows go in order to {listed(paths, 3)}.")
        return inputs, targets

    name = max(name_columns, key=found.__getitem__)
    origins = np.array([rows.get(end, -1) for end in _path_tails(frame[name], *form)])
    for row in np.flatnonzero(origins < 0)[:1].tolist():
        problem = f"{quoted(frame[row, name] or '')} names no one file in {inputs.source}."
        raise targets.error(f"{problem} Correct or remove the row.", row)
    if len(absent := paths.gather(np.setdiff1d(np.arange(len(paths)), origins))):
        problem = f"{counted(len(absent), 'target')} missing for {inputs.source}: {listed(absent, 3)}."
        raise targets.error(f"{problem} Add them.")
    return reshaped(inputs, inputs.frame[origins], origins), replace(targets, frame=frame.drop(name))


def _holds_media(column: pl.Series) -> bool:
    return columns.kind_of(column, "text") in columns.MEDIA


def _path_tails(cells: pl.Series, depth: int, stem: bool) -> list[str]:
    texts = cells.cast(pl.String).fill_null("")
    paths = (PurePosixPath(normalize("NFC", text).replace("\\", "/")) for text in texts)
    bare = (path.with_suffix("") if stem and path.suffix.lower() in EXTENSIONS else path for path in paths)
    return ["/".join(path.parts[-depth:]) for path in bare]
