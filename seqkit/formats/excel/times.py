"""A sheet's date, time and duration cells. Excel holds each as a number of days, with a format."""

from typing import cast

import fastexcel
import polars as pl

from seqkit.errors import listed
from seqkit.notes import note

HOUR = 3_600_000  # milliseconds
DAY = 24 * HOUR
MAX_DURATION = 20_000 * DAY  # read as a date, this is in 1954
MAX_DRIFT = {"1m": 999, "1s": 50}  # milliseconds; filling down adds a rounding error in every row
_DATETIME = "%Y-%m-%d %H:%M:%S%.f"  # how fastexcel formats all three


def convert_times(
    book: fastexcel.ExcelReader, sheet: str, texts: pl.DataFrame, numbers: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns `texts` and `numbers` with dates and times as ISO text, and durations as hours."""
    parsed = texts.select(pl.all().str.to_datetime(_DATETIME, time_unit="ms", strict=False))
    time_columns = [column for column in parsed if column.count()]
    before_1970 = [column for column in time_columns if cast(int, column.dt.epoch("ms").min()) < 0]
    serials = pl.DataFrame()
    if before_1970:  # which spares most sheets a third reading
        serials = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()
    for column in time_columns:
        name = column.name
        durations = serials[name].dt.total_milliseconds() if name in serials else None
        short = durations is not None and durations.count() > 0 and cast(int, durations.max()) < MAX_DURATION
        if durations is not None and short and _is_duration(book, sheet, durations):
            hours = durations.cast(pl.Float64) / HOUR
            numbers = numbers.with_columns(hours.fill_null(numbers[name]))
            text = hours.cast(pl.String)
            header = texts[name].filter(durations.is_null()).drop_nulls().head(1).to_list()
            note(f"The durations in {listed(header) if header else 'the sheet'} were read as hours.")
        else:
            time_only = durations is not None and short and cast(int, durations.min()) < DAY
            text = _format_iso(_round_drift(column), time_only=time_only)
        texts = texts.with_columns(text.fill_null(texts[name]))
    return texts, numbers


def _is_duration(book: fastexcel.ExcelReader, sheet: str, durations: pl.Series) -> bool:
    """Whether the format is one like [h]:mm, which shows only in the type of a cell that is loaded alone."""
    row = int(durations.is_not_null().arg_true()[0])
    cell = book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1, use_columns=[durations.name])
    return cell.selected_columns[0].dtype == "duration"


def _round_drift(times: pl.Series) -> pl.Series:
    for unit, drift in MAX_DRIFT.items():
        rounded = times.dt.round(unit)
        errors = (times - rounded).dt.total_milliseconds().abs()
        if (errors <= drift).all() and 2 * rounded.n_unique() > times.n_unique():
            return rounded
    return times


def _format_iso(times: pl.Series, time_only: bool) -> pl.Series:
    if time_only:
        return times.dt.to_string("%H:%M:%S%.f")
    return times.dt.to_string("%Y-%m-%d" if (times == times.dt.truncate("1d")).all() else _DATETIME)
