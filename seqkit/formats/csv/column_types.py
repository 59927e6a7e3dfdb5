"""The names and types of a table's columns."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from seqkit.errors import UserError, counted, quoted
from seqkit.formats.csv import number_formats


def column_names(header: Iterable[object], source: str, line: int | None = None) -> list[str]:
    """Returns the stripped and validated names. An unnamed column becomes column_N, counting from 1."""
    given = ["" if name is None else str(name).strip() for name in header]
    names = [name or f"column_{position}" for position, name in enumerate(given, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            problem = f"{counted(count, 'column')} are named {quoted(name)}. Give each a name of its own."
            raise UserError(problem, source, line=line)
        if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars takes these as patterns
            problem = "a name that is * or looks like ^...$ cannot be used. Rename it."
            raise UserError(problem, source, line=line, column=name)
    return names


def folded(name: str) -> str:
    """Normalises a name for matching, by ignoring case, spaces and underscores."""
    return re.sub(r"[\s_]", "", name).casefold()


def convert_numbers(
    cells: pl.DataFrame,
    as_text: frozenset[str],
    decimal: str | None,
    source: str | None,
    fallback: str | None = None,
) -> tuple[pl.DataFrame, str | None]:
    """Converts each all-numeric column of stripped text. Returns the frame and the decimal mark.

    NaN becomes null. `fallback` is the decimal mark for ambiguous cells.
    """
    text_names = set(map(folded, as_text))
    texts = [text for text in cells if text.dtype == pl.String and folded(text.name) not in text_names]
    floats = [values for values in cells if values.dtype.is_float()]
    found, mark = number_formats.parse_columns(texts, decimal, source, bool(floats), fallback)
    found |= {values.name: values.fill_nan(None) for values in floats if values.is_nan().any()}
    return pl.DataFrame([found.get(values.name, values) for values in cells]), mark


def strip_cells(text: pl.Series) -> pl.Series:
    """Strips surrounding spaces, and makes empty cells null."""
    head = text.head(number_formats.SAMPLE)
    padded = (head != head.str.strip_chars()).any()
    if padded or text.str.starts_with(" ").any() or text.str.ends_with(" ").any():  # cheaper than stripping
        text = text.str.strip_chars()
    empty = text == ""
    return text.set(empty, None) if empty.any() else text
