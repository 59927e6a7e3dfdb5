"""Writing predictions as an Excel workbook, in which text stays text whatever it looks like."""

from datetime import date
from io import BufferedWriter, BytesIO

import polars as pl
import polars.selectors as cs

from seqkit.errors import UserError
from seqkit.formats.display import iso_times

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's own limits
_MAX_EXACT = 10**15  # Excel keeps 15 digits of a number
_FIRST_DAY = date(1900, 3, 1)  # Excel's calendar is wrong or absent before it


def write_workbook(frame: pl.DataFrame, file: BufferedWriter | BytesIO) -> None:
    from xlsxwriter import Workbook  # only this format pays for the import

    frame = pl.DataFrame([_to_excel_type(column) for column in frame])
    longest = frame.select(cs.string().str.len_chars().max().fill_null(0))
    for found, limit, what in (
        (frame.height, _MAX_ROWS, "rows below the header"),
        (frame.width, _MAX_COLUMNS, "columns"),
        (max((column.item() for column in longest), default=0), _MAX_CHARACTERS, "characters in a cell"),
    ):
        if found > limit:
            raise UserError(f"Excel holds {limit:,} {what}, but there are {found:,}. Use .csv or .parquet.")

    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
        dates = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
        for index, dtype in enumerate(frame.dtypes):
            if pattern := dates.get(dtype.base_type()):
                sheet.set_column(index, index, len(pattern) + 2, book.add_format({"num_format": pattern}))
        sheet.write_row(0, 0, frame.columns)
        for index, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(index, 0, row)


def _to_excel_type(column: pl.Series) -> pl.Series:
    """Returns the column itself if Excel can hold it exactly, and otherwise its text."""
    dtype = column.dtype
    if dtype == pl.Float32:
        return column.cast(pl.String).cast(pl.Float64)  # 0.1, and not 0.100000001
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= _MAX_EXACT).any():
        return column.cast(pl.String)
    is_date = dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None)
    if is_date and (column.cast(pl.Date) >= _FIRST_DAY).all():
        return column
    return iso_times(column.to_frame()).to_series()
