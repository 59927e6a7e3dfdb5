"""NumPy's .npy arrays. No pickle is ever loaded."""

import io
import math
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from seqkit.formats.arrays import table_of
from seqkit.formats.file import File
from seqkit.formats.guards import check_size, refusing_damage
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    with refusing_damage(file, "Save it again with numpy.save."):
        array = array_in(io.BytesIO(file.data), file, "the array")
    return table_of(array, None, file.name)


def array_in(stream: IO[bytes], file: File, name: str) -> NDArray[Any]:
    """The header is checked first, because NumPy sets aside whatever memory it declares."""
    header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise file.error(
            f"{name} holds pickled Python objects, which are never loaded. "
            "Save it with a numeric or string dtype; sequences of unequal length can go in a .ts file."
        )
    check_size(file, math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
