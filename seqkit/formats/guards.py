"""What stands between a binary file and the library that reads it."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException

from seqkit.errors import UserError
from seqkit.formats.file import MOST_BYTES, File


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
    if size > MOST_BYTES:
        raise file.error(
            f"this file expands to more than {MOST_BYTES / 2**30:g} GiB, which is the most that is read. "
            "Split it into several files."
        )


def check_zip(file: File) -> None:
    if zipfile.is_zipfile(io.BytesIO(file.data)):
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            check_size(file, sum(member.file_size for member in archive.infolist()))
