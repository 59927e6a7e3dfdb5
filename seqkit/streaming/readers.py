"""CSV or JSON Lines as it arrives. How a row is read never depends on the rows that came with it."""

import csv
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from seqkit.decoding import UTF_8, decode
from seqkit.errors import UserError, counted, quoted
from seqkit.formats.csv import number_formats
from seqkit.formats.csv.column_types import column_names
from seqkit.formats.csv.dialect import SEPARATORS, stated_separator
from seqkit.formats.csv.records import SPACED_CELL, SPACES, UNIT
from seqkit.formats.display import iso_column, iso_times
from seqkit.formats.file import File
from seqkit.formats.json import parsed, table_of
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note

SOURCE = "standard input"
MAX_ROW_BYTES = 16 << 20
MAX_ROW_LINES = 1000  # after which a quoted cell is taken to have no end
FEW_PREDICTIONS = 50  # rows, which are joined by hand in less time than Polars takes to start its writer

Line = str | UserError
Row = tuple[int, list[Any]]  # its first line, and its cells
# From the columns' names, and whether they are the input's own, to what each column that is read holds.
Choose = Callable[[list[str], bool], dict[str, str]]

_TOO_LONG = f"this row is longer than {MAX_ROW_BYTES >> 20} MiB. Check that each row ends with a newline."
_QUOTES = 'a quoted cell does not end where it should. Write each quote inside it twice ("").'
_JSON = re.compile(r'\s*(\{|\[\s*[\[{"]|\[\s*$)')


def whole_lines(read: Callable[[], bytes], encoding: str | None) -> Iterator[list[Line]]:
    """The lines that each call of `read` completes."""
    pending = bytearray()
    while chunk := read():
        ended, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield _decoded(bytes(pending) + ended, encoding)
            pending.clear()
        if len(pending) <= MAX_ROW_BYTES:  # enough of an endless line is kept to refuse it
            pending += rest
    if pending:
        yield _decoded(bytes(pending), encoding)


def _decoded(block: bytes, encoding: str | None) -> list[Line]:
    """One line is too little to guess from, so it is in UTF-8 or in the training file's `encoding`."""
    if len(block) <= MAX_ROW_BYTES:
        with suppress(UserError):
            return [line.removesuffix("\r") for line in decode(block, UTF_8, SOURCE).split("\n")]
    if b"\n" in block:
        return [line for one in block.split(b"\n") for line in _decoded(one, encoding)]
    if len(block) > MAX_ROW_BYTES:
        return [UserError(_TOO_LONG)]
    with suppress(UserError):
        return [decode(block, encoding or UTF_8, SOURCE).removesuffix("\r")]
    return [UserError("this is not UTF-8 text. Convert the input, as with iconv.")]


class Reader(ABC):
    def __init__(self, choose: Choose, options: ReadOptions) -> None:
        self.choose, self.options = choose, options
        self.kinds: dict[str, str] = {}  # of the columns that are read, once they are known
        self.named = True  # as `Table.named`
        self.line = 0  # how many have been dealt with
        self.keeps_empty_rows = False  # set where each row is an example, and so gets a prediction

    @abstractmethod
    def rows(self, lines: list[Line], ended: bool) -> tuple[list[Row], list[UserError]]:
        """The rows that these lines complete, and the faults of those that cannot be read."""

    @abstractmethod
    def frame(self, rows: list[Row]) -> pl.DataFrame: ...

    @abstractmethod
    def written(self, answers: pl.DataFrame, first: bool) -> str:
        """In the input's format."""

    def table(self, rows: list[Row]) -> Table:
        return Table(self.frame(rows), SOURCE, line_of=lambda row: rows[row][0], named=self.named)


def reader_for(first: Line, choose: Choose, options: ReadOptions) -> Reader:
    if isinstance(first, UserError):
        raise replace(first, file=SOURCE)
    return (JsonLines if _JSON.match(first) else Delimited)(choose, options)


class JsonLines(Reader):
    """The first row with every field stands for a header. After it, an absent field is a missing value."""

    def rows(self, lines: list[Line], ended: bool) -> tuple[list[Row], list[UserError]]:
        rows, faults = [], []
        for line in lines:
            self.line += 1
            try:
                if isinstance(line, UserError):
                    raise line
                if line.strip():
                    rows.append((self.line, self._cells(line)))
            except UserError as error:
                faults.append(replace(error, file=SOURCE, line=self.line))
        return rows, faults

    def _cells(self, line: str) -> list[Any]:
        item = None
        with suppress(RecursionError, ValueError):
            item = json.loads(line)
        if not isinstance(item, dict):
            if line.lstrip().startswith("{") and line.rstrip().endswith("}"):
                parsed(File(SOURCE, b""), line, 1)  # says where it goes wrong
            raise UserError('expected one whole JSON object on each line, such as {"price": 1.5}.')
        # A wide row may be longer than any before it.
        if not self.kinds or (self.options.layout == "wide" and not item.keys() <= self.kinds.keys()):
            self.kinds |= self.choose(list(self.kinds | item), True)
            spelled = (name for name, kind in self.kinds.items() if kind in ("id", "category", "text"))
            self.options = replace(self.options, as_text=frozenset(spelled))
        for name, kind in self.kinds.items():
            if kind == "id" and isinstance(item.get(name), list):
                raise UserError("expected text or a number, found a list.", column=name)
        return [item.get(name) for name in self.kinds]

    def frame(self, rows: list[Row]) -> pl.DataFrame:
        width = len(self.kinds)
        cells = map(list, zip(*(cells + [None] * (width - len(cells)) for _, cells in rows), strict=True))
        return table_of(File(SOURCE, b""), dict(zip(self.kinds, cells, strict=True)), self.options).frame

    def written(self, answers: pl.DataFrame, first: bool) -> str:
        return iso_times(answers).write_ndjson()


class Delimited(Reader):
    def __init__(self, choose: Choose, options: ReadOptions) -> None:
        super().__init__(choose, options)
        self.separator, self.names, self.decimal = ",", list[str](), options.decimal
        self.waiting: list[Line] = []  # the lines of a row whose quoted cell is still open

    def rows(self, lines: list[Line], ended: bool) -> tuple[list[Row], list[UserError]]:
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
        marks = list(dict.fromkeys(filter(None, [stated_separator(self.options), *SEPARATORS])))
        splits = {mark: _split(line, mark) for mark in marks}
        # Names have spaces in them, so spaces are the last resort.
        marks = sorted(marks, key=lambda mark: (len(splits[mark]) < 2, mark == SPACES, -len(splits[mark])))
        readings = [(mark if splits[mark][1:] else UNIT, splits[mark]) for mark in marks]
        refusals = []
        for mark, cells in readings:
            try:
                self._settle(mark, column_names(cells, SOURCE))
                return True
            except UserError as error:
                refusals.append(replace(error, file=SOURCE, line=number))
        remark = re.match(r'# |"?sep=|\s*$', line)
        if remark or number <= (self.options.skip_rows or 0):
            note(f"left out what stands above the table, such as {quoted(line)}.", SOURCE, "title")
            return True
        for mark, names in self._without_header(readings):
            with suppress(UserError):
                self._settle(mark, names, named=bool(self.options.columns))
                return False
        raise replace(refusals[0], problem=f"{refusals[0].problem} The first line must name the columns.")

    def _without_header(self, readings: list[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
        """The names that a row of data may have: data.columns, those of them that are read, or its places."""
        if not (named := list(self.options.columns)):
            mark, cells = readings[0]
            if self.options.layout != "wide" or any(
                map(number_formats.is_number, cells)
            ):  # else a wrong header
                yield mark, column_names([None] * len(cells), SOURCE)
            return
        kinds = self.choose(named, True)
        for names in (named, list(kinds)):
            for mark, cells in readings:
                worded = mark in (SPACES, UNIT) and "text" in kinds.values()  # its first word may be a label
                if len(cells) == len(names) and not worded and (mark != UNIT or readings[0][0] == UNIT):
                    yield mark, names

    def _settle(self, separator: str, names: list[str], named: bool = True) -> None:
        self.kinds = self.choose(names, named)
        self.separator, self.names, self.named = separator, names, named
        if trained := self.options.trained:
            self.decimal = trained.decimal_for(separator, self.options.decimal)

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

    def frame(self, rows: list[Row]) -> pl.DataFrame:
        cells = dict(zip(self.names, zip(*(cells for _, cells in rows), strict=True), strict=True))
        return pl.DataFrame([self._column(name, cells[name]) for name in self.kinds])

    def _column(self, name: str, cells: tuple[str, ...]) -> pl.Series:
        decimal = self.decimal
        if self.kinds[name] == "number" and decimal != ",":
            values = pl.Series(name, cells, pl.String).cast(pl.Float64, strict=False)
            if not values.has_nulls():
                return values
        text = pl.Series(name, [cell.strip() or None for cell in cells], pl.String)
        if self.kinds[name] == "time" and self.separator != ",":
            return text.str.replace(r"^(-?\d+),(\d+)$", "$1.$2")
        return _numbers(text, decimal) if self.kinds[name] == "number" else text

    def written(self, answers: pl.DataFrame, first: bool) -> str:
        separator = "," if self.separator == UNIT else self.separator
        needs_no_quotes = {separator, *'"\r\n'}.isdisjoint
        if answers.height <= FEW_PREDICTIONS and not first:
            cells = [iso_column(column).cast(pl.String).to_list() for column in answers.get_columns()]
            if all(cell and needs_no_quotes(cell) for column in cells for cell in column):
                return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))
        return iso_times(answers).write_csv(include_header=first, separator=separator)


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
