"""Where an export goes. Its files appear together or not at all, and replace nothing."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from seqkit.errors import UserError
from seqkit.files import errors_with_path, move_folder, sync
from seqkit.runs.paths import is_run


@dataclass(frozen=True)
class ExportPath:
    path: Path
    suffix: str  # the format's own; a folder has none

    @classmethod
    def choose(cls, path: Path, suffix: str) -> Self:
        if run := next((above for above in path.resolve().parents if is_run(above)), None):
            raise UserError(f"this is inside the run {run}. Choose another place with -o.", str(path))
        if not suffix and path.is_dir() and not any(path.iterdir()):
            return cls(path.resolve() if path.is_symlink() or not path.name else path, suffix)
        if path.exists() or path.is_symlink():
            raise _exists_error(path)
        return cls(path, suffix)

    def sidecar(self, ending: str) -> Path:
        return self.path.with_name(self.path.name.removesuffix(self.suffix) + ending)

    @contextmanager
    def publishing(self, sidecars: dict[Path, bytes]) -> Iterator[Path]:
        """Yields a temporary path for the model, next to drafts of its sidecar files.

        A sidecar that already exists, byte for byte, is left as it is.
        """
        new = [path for path, content in sidecars.items() if not _has_content(path, content)]
        if taken := [path for path in new if path.exists() or path.is_symlink()]:
            raise _exists_error(taken[0])
        drafts = self.path.with_name(f".export.{uuid4().hex[:8]}.partial")
        try:
            drafts.mkdir(parents=True)
        except OSError as error:
            problem = f"nothing can be written here ({error.strerror}). Choose another place with -o."
            raise UserError(problem, str(self.path)) from None
        try:
            with errors_with_path(self.path):
                for path, content in sidecars.items():
                    (drafts / path.name).write_bytes(content)
                yield drafts / self.path.name
                sync(drafts)
            _move(drafts, [*new, self.path])
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _move(drafts: Path, paths: list[Path]) -> None:
    with ExitStack() as undo:
        for path in paths:
            draft = drafts / path.name
            if draft.is_file():  # claim the name: a rename would replace a file that has appeared meanwhile
                path.touch(exist_ok=False)
                undo.callback(path.unlink)
                draft.replace(path)
            else:
                move_folder(draft, path)
        undo.pop_all()


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _exists_error(path: Path) -> UserError:
    problem = "this already exists, and is never overwritten. Remove it, or choose another name with -o."
    return UserError(problem, str(path))
