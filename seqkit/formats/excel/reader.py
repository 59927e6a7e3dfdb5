"""Excel workbooks. A sheet is read as the CSV file that holds the same cells, to the last digit."""

from dataclasses import replace

import fastexcel
import polars as pl

from seqkit.errors import UserError, listed, quoted, suggestion
from seqkit.formats.arrays.variables import find_name
from seqkit.formats.csv import reader as csv_reader
from seqkit.formats.excel.size_limit import check_extent
from seqkit.formats.excel.times import convert_times
from seqkit.formats.file import File
from seqkit.formats.guards import check_zip, refuse_corrupt
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note


def read(file: File, options: ReadOptions) -> Table:
    with refuse_corrupt(file, "Save it again from Excel, with no password."):
        check_zip(file)
        book = fastexcel.read_excel(file.data)
        sheet = _choose_sheet(file, book)
        check_extent(file, sheet)
        cells = _read_cells(book, sheet, options.decimal or ".")
    source = f"{file.name}#{sheet}" if len(book.sheet_names) > 1 else file.name
    if cells.is_empty():
        raise UserError("this sheet is empty. Name one that holds data.", source)

    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series()
    last_lines = (breaks + 1).cum_sum()  # a cell can hold several lines

    def row_of(line: int) -> int:
        return int((last_lines < line).sum()) + 1

    as_csv = File(source, cells.write_csv(include_header=False).encode(), ".csv")
    try:
        table = csv_reader.read(as_csv, replace(options, separator=",", encoding=None))
    except UserError as error:
        raise replace(error, line=None, row=row_of(error.line) if error.line else error.row) from None
    line_of = table.line_of
    return replace(table, line_of=(lambda row: row_of(line_of(row))) if line_of else None, sheet=True)


def _choose_sheet(file: File, book: fastexcel.ExcelReader) -> str:
    names = book.sheet_names
    if file.part:
        if found := find_name(names, file.part):
            return found
        raise file.error(f"there is no sheet {quoted(file.part)}. {suggestion(file.part, names)}")
    if len(names) == 1:
        return names[0]
    first = next((name for name in names if _has_visible_data(file, book, name)), names[0])
    note(f"read the sheet {quoted(first)} of {listed(names)}. Add #SHEET to the path for another.", file.name)
    return first


def _has_visible_data(file: File, book: fastexcel.ExcelReader, name: str) -> bool:
    check_extent(file, name)
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    return sheet.height > 0 and sheet.visible == "visible"


def _read_cells(book: fastexcel.ExcelReader, sheet: str, decimal: str) -> pl.DataFrame:
    """Returns every row from the top of the sheet as text, without the empty columns."""
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = zip(*convert_times(book, sheet, texts, numbers), strict=True)
    return pl.DataFrame([_format_numbers(text, number, decimal) for text, number in columns if text.count()])


def _format_numbers(text: pl.Series, number: pl.Series, decimal: str) -> pl.Series:
    rounded = text.cast(pl.Float64, strict=False) != number  # fastexcel's text has nine decimals at most
    text = number.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
    return text.str.replace(".", decimal, literal=True).zip_with(number.is_not_null(), text)
