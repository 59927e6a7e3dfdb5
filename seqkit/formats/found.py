"""How a file turned out to be written. A run keeps its training file's, to read later files alike."""

from dataclasses import dataclass

from seqkit.formats.csv.records import UNIT


@dataclass(frozen=True)
class FoundDialect:
    separator: str | None = None  # with the space after it if it has one, as prose does
    decimal: str | None = None  # None if no number showed it
    encoding: str | None = None  # None for UTF-8 and UTF-16, which show themselves
    percentages: frozenset[str] = frozenset()  # the columns written with %

    def decimal_for(self, separator: str, stated: str | None) -> str | None:
        """The decimal mark of a later file with this separator, where `stated` is data.decimal."""
        own = self.separator and self.separator[0]
        if separator in (own, UNIT):
            return stated or self.decimal
        return None if separator == "," and own else stated  # a plain CSV file
