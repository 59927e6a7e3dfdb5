"""The words that a recipe declares to mean a missing value, such as "***"."""

from dataclasses import replace
from typing import Any

import polars as pl

from seqkit.formats.csv import number_formats
from seqkit.formats.found import decimal_marks
from seqkit.formats.table import ReadOptions, Table


def with_nulls(parsed: Any, words: tuple[str, ...]) -> Any:
    """Parsed JSON, in which a word could otherwise not stand among numbers."""
    if isinstance(parsed, dict):
        return {name: with_nulls(value, words) for name, value in parsed.items()}
    if isinstance(parsed, list):
        return [with_nulls(value, words) for value in parsed]
    return None if parsed in words else parsed


def without_missing_words(table: Table, options: ReadOptions) -> Table:
    """Empties their cells. A column that was text only because of them becomes numbers."""
    if not options.missing or table.prose:
        return table
    emptied = [
        column.set(missing, None)
        for column in table.frame
        if column.dtype == pl.String and (missing := column.str.strip_chars().is_in(options.missing)).any()
    ]
    if not emptied:
        return table
    texts = [column.str.strip_chars() for column in emptied if column.name not in options.as_text]
    separator = table.found.separator
    lone_column = bool(separator) and table.frame.width == 1
    decimal, usual = decimal_marks(options.decimal, options.trained, (separator or ",")[0], lone_column)
    numbers, mark = number_formats.numbers(texts, decimal, table.source, False, table.found.decimal or usual)
    found = replace(table.found, decimal=mark) if mark == "," and not table.found.decimal else table.found
    return replace(table, frame=table.frame.with_columns(emptied).with_columns(numbers.values()), found=found)
