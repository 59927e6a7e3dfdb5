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
    """Version 5: each variable starts with its type and its length."""
    tag = struct.Struct("<II" if data[_HEADER - 2 : _HEADER] == b"IM" else ">II")
    total, place = 0, _HEADER
    while place < len(data):
        kind, length = tag.unpack_from(data, place)
        start, place = place + tag.size, place + tag.size + length
        if kind == _COMPRESSED:
            _, length = tag.unpack(zlib.decompressobj().decompress(data[start:place], tag.size))
        total += length
    return total


def _size_of_datasets(data: bytes) -> int:
    """Version 7.3, which is HDF5."""
    sizes: list[int] = []
    with h5py.File(io.BytesIO(data)) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
