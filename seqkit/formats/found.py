"""How a file is written. A run stores its training file's dialect, to read later files and streams alike."""

from dataclasses import dataclass, replace
from typing import Any, Self

from seqkit.formats.csv.number_formats import POINT_FIRST
from seqkit.formats.csv.records import UNIT


@dataclass(frozen=True)
class FoundDialect:
    separator: str | None = None  # with the space after it if it has one, as prose does
    decimal: str | None = None  # None if no number showed it
    encoding: str | None = None  # None for UTF-8 and UTF-16, which show themselves
    percentages: tuple[str, ...] = ()  # the columns written with %
    # The rest is known only to a run.
    columns: tuple[str, ...] = ()
    skip_rows: int | None = None
    layout: str | None = None
    stated: tuple[str, ...] = ()  # the fields that the recipe set
    labels: tuple[str, ...] = ()  # with `columns`, they tell whether a later file has the target

    def with_keys(self, keys: dict[str, Any]) -> Self:
        """With the recipe's `Data.dialect`. A stated separator is already here, as a character."""
        return replace(replace(self, **keys), separator=self.separator, stated=tuple(keys))

    def decimal_for(self, separator: str) -> str | None:
        """The decimal mark of a later file or stream with this separator."""
        own = self.separator and self.separator[0]
        plain_csv = separator == "," and own
        applies = separator in (own, UNIT) or ("decimal" in self.stated and not plain_csv)
        return self.decimal if applies else None


def decimal_marks(
    stated: str | None, trained: FoundDialect | None, separator: str, lone_column: bool
) -> tuple[str | None, str | None]:
    """The decimal mark to read a file with, and the one to take where its numbers leave that in doubt."""
    usual = None
    if trained:  # the file's own numbers come first, since it may have been saved in another way
        stated, usual = None, trained.decimal_for(UNIT if lone_column else separator)
    # Spreadsheets that write 1.234 for a thousand and more do not separate with commas.
    return POINT_FIRST if not stated and usual != "," and separator not in ";\t" else stated, usual
