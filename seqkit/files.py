"""Atomic writes: a kill, a power cut or a full disk leaves either the old file or the whole new one."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter
from pathlib import Path
from uuid import uuid4

from seqkit.errors import UserError, quoted


def check_replaceable(path: Path) -> None:
    """Refuses, before any work is done, a path that `atomic_write` could not or should not write."""
    target = Path(os.path.realpath(path))
    folder = quoted(target.parent if path.is_symlink() else path.parent, 200)
    if target.is_dir():
        problem = "this is a folder. Name a file inside it."
    elif not target.parent.is_dir():
        problem = f"a folder is missing: {folder} does not exist. Create it, or choose another."
    elif not os.access(target.parent, os.W_OK):
        problem = f"the folder {folder} cannot be written to. Choose another."
    elif not os.path.lexists(target):
        return
    elif not target.is_file():
        problem = "this is no regular file, and is never replaced. Choose another name."
    # A rename needs no permission on the file, and root passes `access` whatever the mode is.
    elif not (target.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP) and os.access(target, os.W_OK)):
        problem = "this file is read-only. Make it writable, or choose another name."
    else:
        return
    raise UserError(problem, str(path))


@contextmanager
def atomic_write(path: Path) -> Iterator[BufferedWriter]:
    """Opens a temporary file that replaces `path`, and keeps its permissions, if the block succeeds."""
    target = path.resolve()  # a link stays a link
    partial = target.with_name(f".{uuid4().hex}.partial")  # tempfile would hide it from other users
    try:
        with errors_with_path(path), partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def move_folder(folder: Path, path: Path) -> Path:
    """Renames the folder to `path`, which must be absent or an empty folder."""
    with suppress(OSError):
        path.rmdir()  # on Windows, a rename replaces no folder
    return folder.rename(path)


@contextmanager
def errors_with_path(path: Path) -> Iterator[None]:
    """Adds `path` to any OSError in the block, because a full disk's error names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def sync(folder: Path) -> None:
    """Flushes every file in the folder to disk."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
