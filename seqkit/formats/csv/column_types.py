"""The names and types of a table's columns."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from seqkit.errors import UserError, counted, quoted
from seqkit.formats.csv import number_formats


def column_names(header: Iterable[object], source: str, line: int | None = None) -> list[str]:
    """Names without surrounding spaces. A column that has none is named by its place, from 1."""
    spelled = ["" if name is None else str(name).strip() for name in header]
    names = [name or f"column_{place}" for place, name in enumerate(spelled, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            problem = f"{counted(count, 'column')} are named {quoted(name)}. Give each a name of its own."
            raise UserError(problem, source, line=line)
        if name == "*" or (name.startswith("^") and name.endswith("$")):  # Polars takes these as patterns
            problem = "a name that is * or looks like ^...$ cannot be used. Rename it."
            raise UserError(problem, source, line=line, column=name)
    return names


def folded(name: str) -> str:
    """What is left of a name when case, spaces and underscores are ignored."""
    return re.sub(r"[\s_]", "", name).casefold()


def with_numbers(
    cells: pl.DataFrame,
    as_text: frozenset[str],
    decimal: str | None,
    source: str | None,
    usual: str | None = None,
) -> tuple[pl.DataFrame, str | None]:
    """Stripped text cells as numbers, in each column that holds nothing else, and their decimal mark.

    NaN becomes null. `usual` is the mark to take where the cells leave it in doubt.
    """
    spelled = set(map(folded, as_text))
    texts = [text for text in cells if text.dtype == pl.String and folded(text.name) not in spelled]
    floats = [values for values in cells if values.dtype.is_float()]
    found, mark = number_formats.numbers(texts, decimal, source, bool(floats), usual)
    found |= {values.name: values.fill_nan(None) for values in floats if values.is_nan().any()}
    return pl.DataFrame([found.get(values.name, values) for values in cells]), mark


def stripped(text: pl.Series) -> pl.Series:
    """Without surrounding spaces, and null where nothing is left."""
    head = text.head(number_formats.SAMPLE)
    padded = (head != head.str.strip_chars()).any()
    if padded or text.str.starts_with(" ").any() or text.str.ends_with(" ").any():  # cheaper than stripping
        text = text.str.strip_chars()
    empty = text == ""
    return text.set(empty, None) if empty.any() else text
