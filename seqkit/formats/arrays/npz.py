"""NumPy's .npz archives. No pickle is ever loaded."""

import io
from typing import Any
from zipfile import ZipFile

from numpy.typing import NDArray

from seqkit.errors import quoted
from seqkit.formats.arrays.conversion import table_of
from seqkit.formats.arrays.npy import array_in
from seqkit.formats.arrays.variables import input_name, label_name
from seqkit.formats.file import File
from seqkit.formats.guards import check_zip, refusing_damage
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    with refusing_damage(file, "Save it again with numpy.savez."), ZipFile(io.BytesIO(file.data)) as archive:
        check_zip(file)
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        x = input_name(file, names)
        y = label_name(x, names)
        inputs, targets = _array(file, archive, x), _array(file, archive, y) if y else None
    return table_of(inputs, targets, file.name)


def _array(file: File, archive: ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as stream:
        return array_in(stream, file, f"the array {quoted(name)}")
