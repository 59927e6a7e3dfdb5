"""Guards against corrupt or oversized binary files, applied before a library reads them."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException

from seqkit.errors import UserError
from seqkit.formats.file import MAX_BYTES, File

_SHARED_STRINGS_FILE = re.compile(r"sharedstrings\.xml$", re.IGNORECASE)
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si\b")
_STRING_REFERENCE = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]+)""")
_MIN_REFERENCE_BYTES = 10


class TooLarge(UserError):
    """The data may be valid, but exceeds a limit."""


@contextmanager
def refuse_corrupt(file: File, remedy: str) -> Iterator[None]:
    """Turns any exception into a UserError, since libraries raise every kind on corrupt bytes."""
    try:
        yield
    except UserError:
        raise
    except (Exception, PanicException) as error:
        raise file.error(f"this is not a whole {file.extension} file. {remedy}") from error


def check_size(file: File, size: int) -> None:
    """Refuses a file that would take `size` bytes in memory, if that is over the limit."""
    if size > (file.max_bytes or MAX_BYTES):
        limit = f"{file.max_bytes / 2**20:g} MiB" if file.max_bytes else f"{MAX_BYTES / 2**30:g} GiB"
        problem = f"this file expands to more than {limit}, which is the limit."
        raise TooLarge(f"{problem} Split it into several files.", file.name)


def check_width(file: File, columns: int) -> None:
    """Refuses too many columns. Each takes far more time and memory than the few bytes that name it."""
    if file.max_columns and columns > file.max_columns:
        problem = f"there are {columns:,} columns, and the maximum is {file.max_columns:,}."
        raise TooLarge(f"{problem} Leave out those that the run does not read.", file.name)


def check_zip(file: File) -> None:
    if zipfile.is_zipfile(io.BytesIO(file.data)):
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            check_size(file, size := sum(member.file_size for member in archive.infolist()))
            for name in filter(_SHARED_STRINGS_FILE.search, archive.namelist()):
                lengths = [len(text) for text in _SHARED_STRING.split(archive.read(name))[1:]]
                if max(lengths, default=0) * size // _MIN_REFERENCE_BYTES > (file.max_bytes or MAX_BYTES):
                    check_size(file, _shared_strings_size(archive, lengths))


def _shared_strings_size(workbook: zipfile.ZipFile, lengths: list[int]) -> int:
    """Returns the size of the shared strings, counting each once for every cell that refers to it."""
    uses = (use for name in workbook.namelist() for use in _STRING_REFERENCE.finditer(workbook.read(name)))
    return sum(lengths[int(use[1])] for use in uses)
