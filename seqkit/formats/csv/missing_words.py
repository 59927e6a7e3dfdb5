"""The words that a recipe declares to mean a missing value, such as "***"."""

from dataclasses import replace
from typing import Any

import polars as pl

from seqkit.formats.csv import number_formats
from seqkit.formats.csv.records import UNIT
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
    stated, usual = options.decimal, table.found.decimal
    separator = (table.found.separator or ",")[0]
    if trained := options.trained:  # as for the table's other columns, its own numbers come first
        lone = table.found.separator and table.frame.width == 1
        stated, usual = None, usual or trained.decimal_for(UNIT if lone else separator)
    if not stated and separator not in ";\t":
        stated = number_formats.POINT_FIRST
    numbers, mark = number_formats.numbers(texts, stated, table.source, False, usual)
    found = replace(table.found, decimal=mark) if mark == "," and not table.found.decimal else table.found
    return replace(table, frame=table.frame.with_columns(emptied).with_columns(numbers.values()), found=found)
