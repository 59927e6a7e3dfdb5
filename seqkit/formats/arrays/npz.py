"""NumPy's .npz archives. No pickle is ever loaded."""

import io
from typing import Any
from zipfile import ZipFile

from numpy.typing import NDArray

from seqkit.errors import quoted
from seqkit.formats.arrays.conversion import array_to_table
from seqkit.formats.arrays.npy import read_array
from seqkit.formats.arrays.variables import input_name, label_name
from seqkit.formats.file import File
from seqkit.formats.guards import check_zip, refuse_corrupt
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    with refuse_corrupt(file, "Save it again with numpy.savez."), ZipFile(io.BytesIO(file.data)) as archive:
        check_zip(file)
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        x = input_name(file, names)
        y = label_name(x, names)
        inputs, targets = _read_member(file, archive, x), _read_member(file, archive, y) if y else None
    return array_to_table(inputs, targets, file.name)


def _read_member(file: File, archive: ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as stream:
        return read_array(stream, file, f"the array {quoted(name)}")
