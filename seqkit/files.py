"""Writing so that a kill, a power cut or a full disk leaves either the old file or the whole new one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[BufferedWriter]:
    """A file that takes the place of `path`, and its permissions, if the block ends well."""
    target = path.resolve()  # a link stays a link
    partial = target.with_name(f".{uuid4().hex}.partial")  # tempfile would hide it from other users
    try:
        with naming(path), partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def sync(folder: Path) -> None:
    """Waits until its files are on the disk."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
