"""The names and types of a table's columns."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from seqkit.errors import UserError, counted, quoted

_LEADING_ZERO = r"^[+-]?0[0-9]"  # 007 is a code, and would lose its spelling as a number
_SAMPLE = 100  # enough rows to rule out most types without a pass over the whole column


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


def typed(cells: pl.DataFrame, as_text: frozenset[str]) -> pl.DataFrame:
    """Text cells as numbers, in each column that holds nothing else. Empty cells and NaN become null."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # Polars releases the GIL
        columns = pool.map(lambda text: _stripped(text) if text.name in as_text else _typed(text), cells)
        return pl.DataFrame(list(columns))


def _typed(text: pl.Series) -> pl.Series:
    numbers = _numbers(text)  # most columns of numbers need no stripping, which costs as much as parsing
    if numbers is None:
        text = _stripped(text)
        numbers = _numbers(text)
    return text if numbers is None else numbers


def _stripped(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    empty = text == ""
    return text.set(empty, None) if empty.any() else text


def _numbers(text: pl.Series) -> pl.Series | None:
    for dtype in (pl.Int64, pl.Float64):
        if _parsed(text.head(_SAMPLE), dtype) is not None and (numbers := _parsed(text, dtype)) is not None:
            if text.str.contains(_LEADING_ZERO).any():
                return None
            return numbers.fill_nan(None) if dtype.is_float() else numbers
    return None


def _parsed(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    numbers = text.cast(dtype, strict=False)
    return numbers if numbers.null_count() == text.null_count() else None
