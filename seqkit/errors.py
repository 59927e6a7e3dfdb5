"""The exception for a user's mistake, and helpers that format messages."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral


@dataclass(eq=False)
class UserError(Exception):
    """The recipe, the data or an option is at fault.

    `problem` says what was found, what was expected and what to do. The other fields say where.
    An error that has a recipe `key` and no `file` gets its file and line from the loaded recipe.
    """

    problem: str
    file: str | None = None
    line: int | None = None
    row: int | None = None
    column: str | None = None
    key: str | None = None

    def __str__(self) -> str:
        places = [
            self.file,
            self.line and f"line {self.line}",
            self.row and f"row {self.row}",
            self.column and f"column {quoted(self.column)}",
            self.key,
        ]
        where = ", ".join(place for place in places if place)
        return f"{where}: {self.problem}" if where else self.problem


def check_whole(option: str, value: object, minimum: int) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise UserError(f"expected a whole number of at least {minimum}, found {value!r}.", option)


def quoted(value: object, longest: int = 60) -> str:
    text = str(value)
    return f'"{text if len(text) <= longest else text[:longest] + "…"}"'


def listed(values: Iterable[object], most: int = 12) -> str:
    """Formats the values as `"a", "b", "c"`, truncated when there are many."""
    names = [quoted(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(found: str, valid: Iterable[str]) -> str:
    """Returns a sentence that names the closest valid word or, if none is close, all the choices."""
    by_casefold = {name.casefold(): name for name in valid}
    nearest = get_close_matches(found.casefold(), by_casefold, n=1)
    if nearest:
        return f"Did you mean {quoted(by_casefold[nearest[0]])}?"
    return f"Choose from {listed(by_casefold.values(), most=24)}."


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
