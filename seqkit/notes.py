"""Notes on whatever was dropped, filled or guessed. They go to a listener, so no caller passes them along."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


class SeqkitWarning(UserWarning):
    """The warning issued for a note when nothing is listening."""


@dataclass(frozen=True)
class Note:
    """A message for the user. Give it a `kind` if it holds counts or examples and can recur in a stream."""

    text: str
    file: object = None
    kind: str | None = None
    column: str | None = None
    guess: str | None = None  # what was chosen, if a different choice deserves another note

    def __str__(self) -> str:
        return f"{self.file}: {self.text}" if self.file else self.text

    @property
    def topic(self) -> tuple[str | None, ...]:
        """Returns the key by which repeated notes are recognised."""
        return self.kind or self.text, self.column, self.guess

    def emit(self) -> None:
        if listener := _listener.get():
            listener(self)
        else:
            warnings.warn(str(self), SeqkitWarning, stacklevel=3)


_listener: ContextVar[Callable[[Note], None] | None] = ContextVar("notes", default=None)


def note(text: str, file: object = None, kind: str | None = None, **fields: str) -> None:
    Note(text, file, kind, **fields).emit()


@contextmanager
def _capture(convert: Callable[[Note], T]) -> Iterator[list[T]]:
    captured: list[T] = []

    def listener(new: Note) -> None:
        if (item := convert(new)) not in captured:
            captured.append(item)

    token = _listener.set(listener)
    try:
        yield captured
    finally:
        _listener.reset(token)


def collect_notes() -> AbstractContextManager[list[str]]:
    """Collects the block's notes as text, without duplicates, instead of issuing warnings."""
    return _capture(str)


def hold_notes() -> AbstractContextManager[list[Note]]:
    """Holds back the block's notes, for a caller that decides which of them to `emit`."""
    return _capture(lambda item: item)
