"""A training in progress: a hidden folder with its identity, its checkpoints, and the draft of its run."""

import glob
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from filelock import FileLock, Timeout

from seqkit.errors import UserError
from seqkit.files import atomic_write
from seqkit.runs.paths import Destination

IDENTITY, DRAFT = "identity.json", "run"


class UnfinishedRun:
    """Its process holds a lock, which the system releases however that process ends."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path, self.identity, self.draft = path, identity, path / DRAFT
        self.lock = FileLock(path / "lock", blocking=False)

    @classmethod
    def begin(cls, destination: Destination, identity: dict[str, Any]) -> Self:
        path = destination.path.with_name(f".{destination.path.name}.{uuid4().hex[:8]}.unfinished")
        try:
            destination.make_parent()
            (path / DRAFT).mkdir(parents=True)
        except OSError as error:
            problem = f"a run cannot be written here ({error.strerror}). Choose another folder with --out."
            raise UserError(problem, str(destination.path)) from None
        new = cls(path, identity)
        new.claim()
        try:
            with atomic_write(path / IDENTITY) as file:  # others see the folder only from now on
                file.write(json.dumps(identity, indent=1).encode())
            new.refuse_if_busy(destination)
        except BaseException:
            new.remove()
            raise
        return new

    @classmethod
    def find_all(cls, destination: Destination) -> list[Self]:
        """Returns those for this destination, the latest checkpoint first. Some may be running."""
        found, pattern = [], f".{glob.escape(destination.path.name)}.{'[0-9a-f]' * 8}.unfinished/{IDENTITY}"
        for file in destination.path.parent.glob(pattern):
            try:
                one = cls(file.parent, json.loads(file.read_bytes()))
                saved = one.saved_at
            except (OSError, ValueError):  # it has just ended, or is someone else's
                continue
            if one.draft.is_dir():
                found.append((saved, one))
            elif one.claim():  # killed just after its run was published
                one.remove()
        return [one for _, one in sorted(found, key=lambda pair: -pair[0])]

    def refuse_if_busy(self, destination: Destination) -> None:
        """Only one training can have the folder that --out names. Call `claim` first."""
        others = () if destination.numbered else self.find_all(destination)
        if any(other.path != self.path and other.is_running for other in others):
            problem = "another training is under way for this folder. Wait for it, or choose another --out."
            raise UserError(problem, str(destination.path))

    @property
    def checkpoints(self) -> list[Path]:
        return list(self.path.glob("*.npz"))

    @property
    def saved_at(self) -> float:
        return max((checkpoint.stat().st_mtime for checkpoint in self.checkpoints), default=0)

    @property
    def is_running(self) -> bool:
        if claimed := self.claim():
            self.lock.release()
        return not claimed

    def claim(self) -> bool:
        try:
            self.lock.acquire()
        except Timeout:
            return False
        return True

    @contextmanager
    def working(self) -> Iterator[None]:
        """Call `claim` first. The folder outlasts the block only if it has a checkpoint to resume from."""
        try:
            for leftover in (*self.draft.iterdir(), *self.path.glob(".*.partial")):
                (shutil.rmtree if leftover.is_dir() else Path.unlink)(leftover)
            yield
        finally:
            if self.draft.is_dir() and self.checkpoints:
                self.lock.release()
            else:
                self.remove()

    def remove(self) -> None:
        """Call `claim` first."""
        (self.path / IDENTITY).unlink(missing_ok=True)
        self.lock.release()  # Windows deletes no open file
        shutil.rmtree(self.path, ignore_errors=True)
