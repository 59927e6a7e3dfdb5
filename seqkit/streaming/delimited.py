"""CSV as it arrives, where no row can wait for later ones to settle how it is read."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from seqkit.data.loading.new_data import columns_read, headerless_columns
from seqkit.data.schema import Schema
from seqkit.errors import UserError, counted, quoted
from seqkit.formats.csv import number_formats
from seqkit.formats.csv.column_types import column_names
from seqkit.formats.csv.dialect import SEPARATORS
from seqkit.formats.csv.missing_words import without_missing_words
from seqkit.formats.csv.records import SPACED_CELL, SPACES, UNIT
from seqkit.formats.display import iso_column, iso_times
from seqkit.formats.table import Table
from seqkit.notes import note
from seqkit.streaming.readers import MAX_ROW_BYTES, SOURCE, Line, Reader, Row

MAX_ROW_LINES = 1000  # after which a quoted cell is taken to have no end
FEW_PREDICTIONS = 50  # rows, which are joined by hand in less time than Polars takes to start its writer
_QUOTES = 'a quoted cell does not end where it should. Write each quote inside it twice ("").'


class Delimited(Reader):
    def __init__(self, schema: Schema, skipped: int, decimal: str | None) -> None:
        super().__init__(schema, skipped)
        self.separator, self.names, self.named = ",", list[str](), True
        self.options = replace(self.options, decimal=decimal, trained=None)
        # Where each row is an example, it gets a prediction.
        self.keeps_empty_rows = schema.layout != "steps" or bool(schema.wide)
        self.waiting: list[Line] = []  # the lines of a row whose quoted cell is still open

    def parse(self, lines: list[Line], ended: bool) -> tuple[list[Row], list[UserError]]:
        lines, rows, faults, at = self.waiting + lines, [], [], 0
        while not self.names and at < len(lines):
            at += self._read_header(lines[at], self.line + at + 1)
        width, separator = len(self.names), self.separator
        plain = separator not in (SPACES, UNIT)
        end = len(lines)
        while self.keeps_empty_rows and width > 1 and end > at and not str(lines[end - 1]).strip():
            end -= 1  # a blank line is a row only once another follows it
        while at < end:
            line, used = lines[at], 1
            cells = line.split(separator) if plain and isinstance(line, str) and '"' not in line else []
            try:
                if len(cells) != width:
                    cells, used = self._row(lines, at, ended)
                if not used:
                    break
                # In a lone column, an empty line is a missing value.
                if any(cells) or width == 1 or self.keeps_empty_rows:
                    rows.append((self.line + at + 1, cells))
            except UserError as error:  # the next line may well begin a sound row
                faults.append(replace(error, file=SOURCE, line=self.line + at + 1))
            at += used
        self.line, self.waiting = self.line + at, lines[at:]
        return rows, faults

    def _read_header(self, line: Line, number: int) -> bool:
        """Settles the separator and the names if this line can, and says whether it is no row of data."""
        if isinstance(line, UserError):
            raise replace(line, file=SOURCE, line=number)
        if "\r" in line:
            raise UserError("lines end with a bare carriage return. End them with a newline.", SOURCE, number)
        dialect = self.schema.dialect
        splits = {mark: _split(line, mark) for mark in ((dialect.separator or UNIT)[0], *SEPARATORS)}
        # Names have spaces in them, so spaces are the last resort.
        marks = sorted(splits, key=lambda mark: (len(splits[mark]) < 2, mark == SPACES, -len(splits[mark])))
        readings = [(mark if splits[mark][1:] else UNIT, splits[mark]) for mark in marks]
        refusals = []
        for mark, cells in readings:
            try:
                self._settle(mark, column_names(cells, SOURCE))
                return True
            except UserError as error:
                refusals.append(replace(error, file=SOURCE, line=number))
        remark = re.match(r'# |"?sep=|\s*$', line)
        if remark or number <= (dialect.skip_rows or 0):
            note(f"left out what stands above the table, such as {quoted(line)}.", SOURCE, "title")
            return True
        for mark, names in self._without_header(readings):
            with suppress(UserError):
                self._settle(mark, names, named=bool(dialect.columns))
                return False
        raise replace(refusals[0], problem=f"{refusals[0].problem} The first line must name the columns.")

    def _without_header(self, readings: list[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
        """The names that a row of data may have: those of a later file, just those read, or its places."""
        if not self.schema.dialect.columns:
            mark, cells = readings[0]
            # In a wide row with no number, any names would pass: it is a wrong header.
            if self.options.layout != "wide" or any(map(number_formats.is_number, cells)):
                yield mark, column_names([None] * len(cells), SOURCE)
            return
        kinds = columns_read(self.schema, self.schema.dialect.columns)
        worded = "text" in kinds.values()  # a line's first word may then be a label or not
        for names in (*headerless_columns(self.schema, with_targets=False), tuple(kinds)):
            for mark, cells in readings:
                unsure = (worded and mark in (SPACES, UNIT)) or mark == UNIT != readings[0][0]
                if len(cells) == len(names) and not unsure:
                    yield mark, list(names)

    def _settle(self, separator: str, names: list[str], named: bool = True) -> None:
        self.kinds = columns_read(self.schema, names, named)
        self.separator, self.names, self.named = separator, names, named
        if not self.options.decimal:
            self.options = replace(self.options, decimal=self.schema.dialect.decimal_for(separator))

    def _row(self, lines: list[Line], at: int, ended: bool) -> tuple[list[str], int]:
        """Its cells and how many lines it takes, which is 0 while it is unfinished."""
        line, width, used = lines[at], len(self.names), 1
        if isinstance(line, UserError):
            raise line
        if self.separator == SPACES or '"' not in line:
            cells = _split(line, self.separator)
        else:
            cells, used = self._quoted(line, lines[at : at + MAX_ROW_LINES], ended)
        if not used or not "".join(cells).strip():
            return [""] * width, used
        if len(cells) < width and self.options.layout == "wide":
            cells += [""] * (width - len(cells))
        if len(cells) < width or any(cells[width:]):
            remedy = (
                "Add the missing cells" if len(cells) < width else "Quote any cell that holds the separator"
            )
            raise UserError(f"this row has {counted(len(cells), 'cell')}, but needs {width:,}. {remedy}.")
        return cells[:width], used

    def _quoted(self, line: str, lines: list[Line], ended: bool) -> tuple[list[str], int]:
        place = len(_split(line, self.separator)) - 1
        # A stray quote before a number or a time must not hold up the rows after it.
        runs_on = place < len(self.names) and self.kinds.get(self.names[place]) not in ("number", "time")
        starved = False

        def feed() -> Iterator[str]:
            nonlocal starved
            size = 0
            for one in lines if runs_on else [line]:
                if isinstance(one, UserError) or (size := size + len(one)) > MAX_ROW_BYTES:
                    return
                yield one + "\n"
            starved = runs_on and not ended and len(lines) < MAX_ROW_LINES

        reader = csv.reader(feed(), delimiter=self.separator, strict=True)
        with suppress(csv.Error):
            return next(reader), reader.line_num
        if starved:
            return [], 0
        if self.separator in ("\t", UNIT):  # such files seldom quote, so the quote is part of the text
            return line.split(self.separator), 1
        raise UserError(_QUOTES)

    def cells(self, rows: list[Row]) -> Table:
        cells = dict(zip(self.names, zip(*(cells for _, cells in rows), strict=True), strict=True))
        frame = pl.DataFrame([self._column(name, cells[name]) for name in self.kinds])
        return without_missing_words(Table(frame, SOURCE, named=self.named), self.options)

    def _column(self, name: str, cells: tuple[str, ...]) -> pl.Series:
        decimal = self.options.decimal
        if self.kinds[name] == "number" and decimal != ",":
            values = pl.Series(name, cells, pl.String).cast(pl.Float64, strict=False)
            if not values.has_nulls():
                return values
        text = pl.Series(name, [cell.strip() or None for cell in cells], pl.String)
        if self.kinds[name] == "time" and self.separator != ",":
            return text.str.replace(r"^(-?\d+),(\d+)$", "$1.$2")
        return _numbers(text, decimal) if self.kinds[name] == "number" else text

    def written(self, predictions: pl.DataFrame, first: bool) -> str:
        return as_csv(predictions, "," if self.separator == UNIT else self.separator, header=first)


def as_csv(predictions: pl.DataFrame, separator: str, header: bool) -> str:
    needs_no_quotes = {separator, *'"\r\n'}.isdisjoint
    if predictions.height <= FEW_PREDICTIONS and not header:
        cells = [iso_column(column).cast(pl.String).to_list() for column in predictions.get_columns()]
        if all(cell and needs_no_quotes(cell) for column in cells for cell in column):
            return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))
    return iso_times(predictions).write_csv(include_header=header, separator=separator)


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return [cell.strip('"') for cell in re.findall(SPACED_CELL, line)]
    return next(csv.reader([line.replace("\r", "")], delimiter=separator)) or [""]


def _refuse_other_mark(text: pl.Series, decimal: str | None) -> None:
    """To take 2.5 as it stands would hide that the 2.125 after it is read as 2125."""
    if decimal:
        other = "." if decimal == "," else ","
        for cell in text.filter(
            text.str.contains(other, literal=True) & number_formats.are_numbers(text)
        ).head(1):
            problem = f"{quoted(cell)} is not a number with the decimal mark {quoted(decimal)}."
            raise UserError(
                f"{problem} Correct it, or name the mark with --decimal.", SOURCE, column=text.name
            )


def _numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """As text if a cell is no number. In a file, other rows settle what 1,234 is; here only `decimal`."""
    text = number_formats.without_missing(text)
    commas = text.str.contains(",", literal=True).fill_null(False)
    if not decimal and commas.any():
        for cell in text.filter(text.str.contains(r"^\D*[1-9]\d{0,2},\d{3}\D*$")).head(1):
            problem = f"{quoted(cell)} can be read in two ways. Name the decimal mark with --decimal."
            raise UserError(problem, SOURCE, column=text.name)
    values = pl.Series(text.name, dtype=pl.Float64).extend_constant(None, len(text))
    if decimal != ",":
        values = text.cast(pl.Float64, strict=False)
    unread = values.is_null() & text.is_not_null()
    for cells, mark in ((unread & commas, decimal), (unread & ~commas, decimal or ".")):
        if cells.any():
            found, _ = number_formats.numbers([text.filter(cells)], mark, SOURCE, points_seen=False)
            if not found:
                _refuse_other_mark(text, mark)
                return text
            values = values.scatter(cells.arg_true(), found[text.name].cast(pl.Float64))
            if not mark:
                note("numbers have commas. Unless --decimal is a comma, 1.234 is a fraction.", SOURCE)
    return values
