"""CSV and TSV. Polars reads every cell as text, so that no cell, however late, can fail the read."""

import csv
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqkit.errors import UserError, counted
from seqkit.formats.columns import column_names, typed
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table

_QUOTE_HELP = 'Put the whole cell in double quotes, and write each quote inside it twice ("").'


def read(file: File, options: ReadOptions) -> Table:
    file.refuse_binary()
    records = _Records.of(file)
    names = column_names(records.cells.row(0), file.name, line=records.first_line)
    kept = ~records.blank()
    kept[0] = False  # the header
    if not kept.any():
        raise file.error("there is a header but no rows. Add the data below it.")
    cells = records.cells.slice(1) if kept[1:].all() else records.cells.filter(kept)
    frame = typed(cells.rename(dict(zip(cells.columns, names, strict=True))), options.as_text)
    return Table(frame, file.name, line_of=lambda row: records.first_line + int(records.lines[kept][row]))


@dataclass(frozen=True)
class _Records:
    """The file as Polars splits it, with the header and any blank lines as rows."""

    file: File
    data: bytes  # from the header on
    first_line: int
    separator: str
    cells: pl.DataFrame

    @classmethod
    def of(cls, file: File) -> "_Records":
        data = file.data.lstrip(b"\r\n")
        first_line = file.data.count(b"\n", 0, len(file.data) - len(data)) + 1
        separator = _separator(file.extension, header=io.BytesIO(data).readline())
        try:
            cells = pl.read_csv(data, has_header=False, separator=separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            raise _first_fault(file, separator) from None
        return cls(file, data, first_line, separator, cells)

    @cached_property
    def lines(self) -> NDArray[np.int64]:
        """How many lines below the header's each record starts."""
        spans = self._inside_cells("\n") + 1
        return np.asarray(np.cumsum(spans) - spans)

    def blank(self) -> NDArray[np.bool_]:
        """Which records are blank lines. Polars pads these and short rows alike, so short ones fail here."""
        cells = self.cells
        if not cells[:, -1].has_nulls():
            return np.zeros(cells.height, bool)
        if cells.width == 1:  # a blank line between values is an empty cell
            last = int(np.flatnonzero(cells[:, 0].is_not_null()).max(initial=0))
            return np.arange(cells.height) > last
        widths = self._widths()
        blank = (widths == 1) & (cells[:, 0].str.strip_chars().fill_null("") == "").to_numpy()
        short = (widths < cells.width) & ~blank
        if short.any():
            row = short.argmax()
            raise _ragged(self.file, self.first_line + int(self.lines[row]), int(widths[row]), cells.width)
        return np.asarray(blank)

    def _widths(self) -> NDArray[np.int64]:
        """How many cells each record has in the file."""
        codes = np.frombuffer(self.data, np.uint8)
        starts = np.r_[0, np.flatnonzero(codes == ord("\n")) + 1][self.lines]
        separators = np.flatnonzero(codes == ord(self.separator))
        counts = np.diff(np.searchsorted(separators, starts), append=len(separators))
        return np.asarray(counts - self._inside_cells(self.separator) + 1)

    def _inside_cells(self, character: str) -> NDArray[np.int64]:
        if b'"' not in self.data:
            return np.zeros(self.cells.height, np.int64)
        counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
        return self.cells.select(counts).to_series().to_numpy().astype(np.int64)


def _separator(extension: str, header: bytes) -> str:
    return {".csv": ",", ".tsv": "\t"}.get(extension, "\t" if b"\t" in header else ",")


def _ragged(file: File, line: int, found: int, expected: int) -> UserError:
    remedy = "Quote any cell that holds the separator" if found > expected else "Add the missing cells"
    return file.error(
        f"this row has {counted(found, 'cell')}, but the header has {expected:,}. "
        f"{remedy}, or remove the row.",
        line,
    )


def _first_fault(file: File, separator: str) -> UserError:
    """Polars does not say on which line it failed, so the slower standard reader looks for it."""
    lines = io.StringIO(file.text()).readlines()
    rows = csv.reader(lines, delimiter=separator, strict=True)
    width, start = 0, 0
    try:
        for row in rows:
            width = width or len(row)
            if len(row) > width:
                return _ragged(file, start + 1, len(row), width)
            if sum(line.count('"') for line in lines[start : rows.line_num]) % 2:
                return file.error(f"a double quote has no partner. {_QUOTE_HELP}", start + 1)
            start = rows.line_num
    except csv.Error:
        return file.error(f"a quoted cell does not end where it should. {_QUOTE_HELP}", start + 1)
    return file.error("this cannot be read as a table. Check its separators and its quotes.")
