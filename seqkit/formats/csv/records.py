"""Parsing a text table one record at a time. It is slow, so it serves only for samples and line numbers."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from seqkit.formats.csv.number_formats import is_number, is_word

SPACES = " "  # as a separator: any run of spaces and tabs
UNIT = "\x1f"  # a separator that no text holds
SPACED_CELL = r'"[^"]*"|[^ \t\r\n]+'

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document or genome


@dataclass(frozen=True)
class Record:
    start: int  # the index of its first line
    end: int  # and of the line after its last
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def records(data: bytes, separator: str, quotes: bool) -> Iterator[Record]:
    lines = (line.decode(errors="replace").replace("\r", "") for line in io.BytesIO(data))
    if separator == SPACES:
        lines, separator = (UNIT.join(re.findall(SPACED_CELL, line)) for line in lines), UNIT
    reader = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE)
    start = 0
    for cells in reader:
        yield Record(start, reader.line_num, [cell.strip() for cell in cells])
        start = reader.line_num


def column(rows: list[Record], index: int) -> list[str]:
    """Returns the non-empty cells of the column with this index."""
    return [row.cells[index] for row in rows if index < len(row.cells) and row.cells[index]]


def numeric_columns(rows: list[Record]) -> list[int]:
    """Returns the indices of the columns that hold more numbers than words."""
    rows = rows[:30]
    indices = range(max((len(row.cells) for row in rows), default=0))
    return [i for i in indices if sum(map(is_number, column(rows, i))) > sum(map(is_word, column(rows, i)))]
