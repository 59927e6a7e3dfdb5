"""The words that a recipe declares to mean a missing value, such as "***"."""

from dataclasses import replace
from typing import Any

import polars as pl

from seqkit.formats.csv import number_formats
from seqkit.formats.found import decimal_marks
from seqkit.formats.table import ReadOptions, Table


def replace_missing(parsed: Any, words: tuple[str, ...]) -> Any:
    """Replaces the missing-value words in parsed JSON with None, so that they can stand among numbers."""
    if isinstance(parsed, dict):
        return {name: replace_missing(value, words) for name, value in parsed.items()}
    if isinstance(parsed, list):
        return [replace_missing(value, words) for value in parsed]
    return None if parsed in words else parsed


def apply_missing_words(table: Table, options: ReadOptions) -> Table:
    """Makes the cells of `data.missing` null. A column that was text only because of them becomes numeric."""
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
    single_column = bool(separator) and table.frame.width == 1
    decimal, fallback = decimal_marks(options.decimal, options.trained, (separator or ",")[0], single_column)
    numbers, mark = number_formats.parse_columns(
        texts, decimal, table.source, False, table.found.decimal or fallback
    )
    found = replace(table.found, decimal=mark) if mark == "," and not table.found.decimal else table.found
    return replace(table, frame=table.frame.with_columns(emptied).with_columns(numbers.values()), found=found)
