"""Tables in text files, with any separator."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs

from seqkit.errors import counted, listed
from seqkit.formats import plain_text, ucr
from seqkit.formats.csv import amounts, number_formats
from seqkit.formats.csv.body import Body
from seqkit.formats.csv.column_types import folded, stripped, with_numbers
from seqkit.formats.csv.dialect import sniff
from seqkit.formats.csv.leading_zeros import with_leading_zeros
from seqkit.formats.file import File
from seqkit.formats.found import decimal_marks
from seqkit.formats.guards import check_width
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note

_CHUNK = 1 << 18  # bytes that stay in the processor's cache
_FIRST_ROWS = 1 << 14  # bytes


def read(file: File, options: ReadOptions) -> Table:
    original, file = file, replace(file, data=_with_newlines(file.utf8()), encoding=None)
    if (dialect := sniff(file, options)) is None:
        return plain_text.read(original, options)
    check_width(file, len(dialect.names))
    if not dialect.body:
        raise file.error("there is a header but no rows. Add the data below it.")
    if titles := [" ".join(row.filled) for row in dialect.titles]:
        note(f"left out {counted(len(titles), 'line')} above the table: {listed(titles, 3)}.", file.name)
    if units := dialect.units:
        note(f"left out line {units.start + 1}, which holds units: {listed(units.filled, 3)}.", file.name)
    body = Body.of(file, dialect)
    decimal, usual = decimal_marks(options.decimal, file.trained, dialect.separator, len(dialect.names) == 1)
    cells = _cells(body, options, decimal)
    blank = _blank(cells)
    if _may_have_short_rows(body, cells, blank) and (fault := body.fault(options.layout == "wide")):
        raise fault
    if blank.all():
        raise file.error("there are no rows of data. Add some.")
    if blank.any():
        first = blank.arg_true()[0]
        cells = cells.head(first) if blank[first:].all() else cells.filter(~blank)
    frame, mark = with_numbers(cells, options.as_text, decimal, file.name, usual)
    if decimal == number_formats.POINT_FIRST and mark == "." and not _has_thousands_commas(cells, frame):
        mark = None  # as any program writes numbers, which says nothing of what 1,234 would be
    frame = _without_empty_end(frame)

    label, named = None, bool(dialect.header or options.columns)
    if not named:
        if file.extension == ".tsv" and options.layout in (None, "examples") and ucr.fits(frame):
            frame, label = ucr.examples(frame), "y"
            note(f'{file.name} has no header: each row was read as a class "y" and then a sequence "x".')
        else:
            note(
                f"{file.name} has no header, so its columns are {listed(frame.columns, 3)}. "
                "Name them with data.columns."
            )
    return Table(
        frame,
        file.name,
        label,
        line_of=lambda row: body.line_of((~blank).arg_true()[row]),
        found=replace(
            original.found,
            separator=_as_written(dialect.separator, file.data),
            decimal=mark,
            percentages=amounts.percentages(cells),
        ),
        named=named,
        empty_rows=_empty_rows(body, blank),
    )


def _has_thousands_commas(cells: pl.DataFrame, frame: pl.DataFrame) -> bool:
    converted = (text for text in cells.select(cs.string()) if frame[text.name].dtype.is_numeric())
    return any(text.str.contains(",", literal=True).any() for text in converted)


def _empty_rows(body: Body, blank: pl.Series) -> list[int]:
    """Blank lines at the end of a file are no rows."""
    if not blank.any():
        return []
    end = body.data[-_CHUNK:]
    blank_lines = max(end[len(end.rstrip(b" \r\n")) :].count(b"\n") - 1, 0)
    return blank.head(len(blank) - blank_lines).arg_true().to_list()


def _as_written(separator: str, data: bytes) -> str:
    if separator not in (",", ";"):
        return separator
    after_first_cell = rb'^(?:"[^"\n]*"|[^\n%b]*)%b( ?)' % ((separator.encode(),) * 2)
    spaces = re.findall(after_first_cell, data[:_FIRST_ROWS], re.MULTILINE)
    return separator + " " * (2 * spaces.count(b" ") > len(spaces))


def _with_newlines(data: bytes) -> bytes:
    start = data[:_CHUNK].rstrip()
    return (
        data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in start and b"\n" not in start else data
    )


def _cells(body: Body, options: ReadOptions, decimal: str | None) -> pl.DataFrame:
    """Plain numbers are parsed as the file is read. If a late cell is not one, all are read as text."""
    attempts = [] if _has_lone_quote(body) else [_plain_columns(body, options, decimal)]
    for types, missing in (*attempts, ({}, {})):
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(body.data, null_values=missing or None, **body.csv_options(types))
            return pl.DataFrame([stripped(cell) if cell.dtype == pl.String else cell for cell in cells])
    unknown = body.file.error("this cannot be read as a table. Check its separators and its quotes.")
    raise body.fault(options.layout == "wide") or unknown


def _has_lone_quote(body: Body) -> bool:
    """Polars panics, aloud, at a number's cell that holds only a quote."""
    mark = re.escape(body.dialect.separator.encode())
    lone = rb'"(?<![^%b\n]")(?![^%b\r\n])' % (mark, mark)
    return body.dialect.quotes and b'"' in body.data and bool(re.search(lone, body.data))


def _plain_columns(
    body: Body, options: ReadOptions, decimal: str | None
) -> tuple[dict[str, pl.DataType], dict[str, str]]:
    """The types of the sample's columns of plain numbers, and the word that each has for a missing one."""
    dialect = body.dialect
    spelled = {"id", *map(folded, options.as_text)}  # "id" names the examples unasked
    rows = [row.cells for row in dialect.body if len(row.cells) == len(dialect.names)]
    types: dict[str, pl.DataType] = {}
    missing = {}
    for name, cells in zip(dialect.names, zip(*rows, strict=True), strict=False):
        words = {cell for cell in cells if cell.lower() in number_formats.MISSING}
        values = number_formats.plain(
            pl.Series([cell for cell in cells if cell not in words], dtype=pl.String)
        )
        if values is None or folded(name) in spelled or len(words - {""}) > 1:
            continue
        # With a point in doubt, only the whole column can tell whether 1.234 is a fraction.
        pointed = any("." in cell and len(cell.rpartition(".")[2]) != 3 for cell in cells)
        if (
            values.dtype.is_integer()
            or decimal in (".", number_formats.POINT_FIRST)
            or (pointed and not decimal)
        ):
            types[name] = values.dtype
            if any(words):
                missing[name] = max(words)
    for name in with_leading_zeros(body, list(types)):
        del types[name]
        missing.pop(name, None)
    # A row of nothing but NA is data, and must not come to look like an empty one.
    return ({}, {}) if len(missing) == len(dialect.names) else (types, missing)


def _blank(cells: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing. Between the values of a lone column, such a row is a missing value."""
    if not all(values.has_nulls() for values in cells):
        return pl.repeat(False, cells.height, eager=True)
    blank = cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    return blank.cum_min(reverse=True) if cells.width == 1 else blank


def _may_have_short_rows(body: Body, cells: pl.DataFrame, blank: pl.Series) -> bool:
    """Polars pads a short row without a word, which only the count of separators gives away."""
    if cells.width == 1 or cells[:, -1].null_count() == blank.sum():
        return False
    mark, codes = body.dialect.separator, np.frombuffer(body.data, np.uint8)
    start = 0
    for _ in range(body.dialect.start):
        start = body.data.index(b"\n", start) + 1
    found: int = sum(
        int(np.count_nonzero(codes[at : at + _CHUNK] == ord(mark))) for at in range(start, len(codes), _CHUNK)
    )
    if body.dialect.quotes and body.data.find(b'"', start) >= 0:
        found -= sum(
            int(text.str.count_matches(mark, literal=True).sum()) for text in cells.select(cs.string())
        )
    return found / (cells.width - 1) not in (cells.height, cells.height - int(blank.sum()))


def _without_empty_end(frame: pl.DataFrame) -> pl.DataFrame:
    """Spreadsheets save columns that were once used, with no name and no cells."""
    names = frame.columns
    while len(names) > 1 and names[-1] == f"column_{len(names)}" and frame[names[-1]].count() == 0:
        names.pop()
    return frame.select(names)
