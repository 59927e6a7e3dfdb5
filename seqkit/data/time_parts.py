"""A time spread over several columns, joined into one text."""

import re

import polars as pl

from seqkit.data.spellings import QUARTER, WEEK, candidates
from seqkit.errors import listed
from seqkit.formats.table import Table
from seqkit.notes import note

_NAMES = {
    "year": "years?|yr|y{2,4}",
    "quarter": "quarter|qtr",
    "week": "week|wk",
    "month": "months?|mo|mon|mnth",
    "day": "days?|dd",
    "hour": "hours?|hr|hh",
    "minute": "minutes?|min",
    "second": "seconds?|sec",
}
_CLOCK = ["hour", "minute", "second"]
_DATES = {
    ("year", "month", "day"): ("{}-{}-{}", "%Y-%m-%d"),
    ("year", "month"): ("{}-{}-1", "%Y-%m-%d"),
    ("year", "quarter"): ("{}-Q{}", QUARTER),
    ("year", "week"): ("{}-W{}", WEEK),
    ("date",): ("{}", None),
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def joined(table: Table, columns: list[str]) -> tuple[pl.Series, str | None]:
    """The text, and its spelling unless one of the columns brings its own."""
    units = [_unit(table.frame[name]) for name in columns]
    if "" in units:
        units = ["date", *_CLOCK] if units[0] == "date" else ["year", "month", "day", *_CLOCK]
        note(f"The time columns {listed(columns)} were read as {', '.join(units[: len(columns)])}.")
    parts = {unit: _text(table.frame[name], unit) for unit, name in zip(units, columns, strict=False)}
    date = tuple(unit for unit in ["date", *_NAMES] if unit in parts and unit not in _CLOCK)
    clock = [parts[unit] for unit in ["clock", *_CLOCK] if unit in parts]
    if date not in _DATES or len(parts) < len(columns):
        raise table.error(
            f"the columns {listed(columns)} do not make a time. "
            "In data.time, name columns such as [date, time] or [year, month, day, hour]."
        )
    template, spelling = _DATES[date]
    if clock:
        template += " " + ":".join(["{}"] * len(clock)) + ":00" * (len(clock) == 1 and "hour" in parts)
    pieces = [pl.lit(piece) for piece in [*(parts[unit] for unit in date), *clock]]
    return pl.select(pl.format(template, *pieces)).to_series().alias(""), spelling


def _unit(column: pl.Series) -> str:
    """What the column holds, by its cells or else its name; empty if neither tells."""
    text = column.head(100).cast(pl.String)
    # A spreadsheet keeps a time of day as a moment of 1899.
    if text.str.contains(r"^\s*(1899-12-3. )?\d\d?:\d\d").any():
        return "clock"
    if candidates(text):
        return "date"
    name = column.name.strip()
    return next((unit for unit, names in _NAMES.items() if re.fullmatch(names, name, re.IGNORECASE)), "")


def _text(column: pl.Series, unit: str) -> pl.Series:
    if column.dtype == pl.Datetime:
        column = column.dt.time() if unit == "clock" else column.dt.date()
    if column.dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    text = column.cast(pl.String)
    if column.dtype.is_float():
        text = text.str.strip_suffix(".0")
    elif not column.dtype.is_numeric():
        text = text.str.strip_chars()
        if unit == "month":
            text = text.str.to_lowercase().str.head(3).replace(_MONTHS, [str(n) for n in range(1, 13)])
        elif unit == "quarter":
            text = text.str.strip_chars_start("Qq")
    return text.str.replace(r"^(\d)$", "0$1") if unit in _CLOCK else text
