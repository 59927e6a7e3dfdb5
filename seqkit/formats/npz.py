"""NumPy's .npz archives. No pickle is ever loaded."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from seqkit.errors import listed, quoted, suggestion
from seqkit.formats.arrays import table_of
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    try:
        with NpzFile(io.BytesIO(file.data), allow_pickle=False) as archive:
            x, y = _input_name(file, archive.files), _named("y", archive.files)
            targets = None if y is None or y == x else _array(file, archive, y)
            return table_of(_array(file, archive, x), targets, file.name)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise file.error("this is not a whole .npz file. Save it again with numpy.savez.") from None


def _named(wanted: str, names: list[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if name.casefold() == wanted.casefold()), None)


def _input_name(file: File, names: list[str]) -> str:
    if not names:
        raise file.error("there are no arrays in this file. Save some with numpy.savez(path, x=x, y=y).")
    if found := _named(file.part or "x", names):
        return found
    if file.part:
        raise file.error(f"there is no array {quoted(file.part)}. {suggestion(file.part, names)}")
    if len(names) == 1:
        return names[0]
    raise file.error(
        f'there is no array "x" among {listed(names)}. Save the inputs as x and the targets as y, '
        f'or name the inputs by adding "#{names[0]}" to the path.'
    )


def _array(file: File, archive: NpzFile, name: str) -> NDArray[Any]:
    try:
        return np.asarray(archive[name])
    except ValueError:
        raise file.error(
            f"the array {quoted(name)} is damaged, or holds pickled Python objects, which are never loaded. "
            "Save it with a numeric or string dtype; sequences of unequal length can go in a .ts file."
        ) from None
