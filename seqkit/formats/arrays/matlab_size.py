"""How large a compressed .mat file is once read, found without holding any of it."""

import io
import struct
import zlib

import h5py
from scipy.io.matlab import matfile_version

_HEADER = 128
_COMPRESSED = 15  # the type of a version 5 element that holds another, deflated


def expanded_size(data: bytes) -> int:
    major, _ = matfile_version(io.BytesIO(data))
    return {1: _size_of_elements, 2: _size_of_datasets}.get(major, len)(data)


def _size_of_elements(data: bytes) -> int:
    """Sums the variables' sizes in version 5, where each starts with its type and its length."""
    tag = struct.Struct("<II" if data[_HEADER - 2 : _HEADER] == b"IM" else ">II")
    total, offset = 0, _HEADER
    while offset < len(data):
        kind, length = tag.unpack_from(data, offset)
        start, offset = offset + tag.size, offset + tag.size + length
        if kind == _COMPRESSED:
            _, length = tag.unpack(zlib.decompressobj().decompress(data[start:offset], tag.size))
        total += length
    return total


def _size_of_datasets(data: bytes) -> int:
    """Sums the datasets' sizes in version 7.3, which is HDF5."""
    sizes: list[int] = []
    with h5py.File(io.BytesIO(data)) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
