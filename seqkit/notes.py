"""Whatever was dropped, filled or guessed is said here, so that no caller has to pass it along."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class SeqkitWarning(UserWarning):
    """A note that nobody was collecting."""


_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(message: str) -> None:
    notes = _collected.get()
    if notes is None:
        warnings.warn(message, SeqkitWarning, stacklevel=2)
    elif message not in notes:
        notes.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gathers the notes made inside the block, each once, in place of warning about them."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
