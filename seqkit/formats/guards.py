"""What stands between a binary file and the library that reads it."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException

from seqkit.errors import UserError
from seqkit.formats.file import MAX_BYTES, File

_SHARED_TEXTS = re.compile(r"sharedstrings\.xml$", re.IGNORECASE)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_TEXT = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]+)""")
_BYTES_OF_USE = 10  # at the least


class TooLarge(UserError):
    """The data may be sound, but is past a limit."""


@contextmanager
def refusing_damage(file: File, remedy: str) -> Iterator[None]:
    """Libraries fail on damaged bytes with every kind of exception, so all are caught."""
    try:
        yield
    except UserError:
        raise
    except (Exception, PanicException) as error:
        raise file.error(f"this is not a whole {file.extension} file. {remedy}") from error


def check_size(file: File, size: int) -> None:
    """`size` is how many bytes the file would take once it is read."""
    if size > _most(file):
        most = f"{file.max_bytes / 2**20:g} MiB" if file.max_bytes else f"{MAX_BYTES / 2**30:g} GiB"
        problem = f"this file expands to more than {most}, which is the most that is read."
        raise TooLarge(f"{problem} Split it into several files.", file.name)


def check_width(file: File, columns: int) -> None:
    """A column takes far more time and memory than the few bytes that name it."""
    if file.max_columns and columns > file.max_columns:
        problem = f"there are {columns:,} columns, and the most is {file.max_columns:,}."
        raise TooLarge(f"{problem} Leave out those that the run does not read.", file.name)


def _most(file: File) -> int:
    return file.max_bytes or MAX_BYTES


def check_zip(file: File) -> None:
    if zipfile.is_zipfile(io.BytesIO(file.data)):
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            check_size(file, size := sum(member.file_size for member in archive.infolist()))
            for name in filter(_SHARED_TEXTS.search, archive.namelist()):
                lengths = [len(text) for text in _SHARED_TEXT.split(archive.read(name))[1:]]
                if max(lengths, default=0) * size // _BYTES_OF_USE > _most(file):
                    check_size(file, _repeated_size(archive, lengths))


def _repeated_size(workbook: zipfile.ZipFile, lengths: list[int]) -> int:
    """A workbook stores a text once, however many cells show it."""
    uses = (use for name in workbook.namelist() for use in _USE_OF_TEXT.finditer(workbook.read(name)))
    return sum(lengths[int(use[1])] for use in uses)
