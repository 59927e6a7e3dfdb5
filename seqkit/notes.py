"""Whatever was dropped, filled or guessed is noted here, so that no caller has to pass it along."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


class SeqkitWarning(UserWarning):
    """A note that nobody was collecting."""


@dataclass(frozen=True)
class Note:
    """Give a `kind` to any note that holds counts or examples and can recur in a stream."""

    text: str
    file: object = None
    kind: str | None = None
    column: str | None = None
    guess: str | None = None  # what was chosen, where another choice would be news

    def __str__(self) -> str:
        return f"{self.file}: {self.text}" if self.file else self.text

    @property
    def topic(self) -> tuple[str | None, ...]:
        """Notes with the same topic are repeats of each other."""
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
def _gathering(convert: Callable[[Note], T]) -> Iterator[list[T]]:
    gathered: list[T] = []

    def listener(new: Note) -> None:
        if (item := convert(new)) not in gathered:
            gathered.append(item)

    token = _listener.set(listener)
    try:
        yield gathered
    finally:
        _listener.reset(token)


def collecting() -> AbstractContextManager[list[str]]:
    """Gathers the block's notes as the user reads them, each once, in place of warning about them."""
    return _gathering(str)


def holding() -> AbstractContextManager[list[Note]]:
    """Holds back the block's notes, for a caller that decides which of them to `emit`."""
    return _gathering(lambda held: held)
