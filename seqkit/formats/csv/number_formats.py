"""Numbers as people spell them: decimal commas, thousands marks, and words for a missing value."""

import re

import polars as pl

from seqkit.errors import UserError, counted, quoted
from seqkit.formats.csv import amounts
from seqkit.notes import note

SAMPLE = 100  # enough rows to rule out most types without a pass over the whole column
MISSING = frozenset(
    ["", "-", "--", "–", "—", "?", ".", "..", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing"]
) | {"<na>", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "#null!"}
POINT_FIRST = "point first"  # a `decimal` under which 1.234 is beyond doubt, but 1,5 is still a number

_LEADING_ZERO = r"^[+-]?0[0-9]"  # 007 is a code, and would lose its spelling as a number
_THOUSANDS = {".": "[, '’\u00a0\u202f]", ",": "[. '’\u00a0\u202f]"}
_SPELLINGS = {
    mark: rf"^[+−-]?([1-9][0-9]{{0,2}}(({group}[0-9]{{2}})*{group}[0-9]{{3}})+|[0-9]*)"
    rf"([{mark}][0-9]*)?([eE][+-]?[0-9]+)?$"
    for mark, group in _THOUSANDS.items()
}
_NUMBER = re.compile(f"(?=[^eE]*[0-9])({'|'.join(_SPELLINGS.values())})")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell)) or cell.lower() in ("inf", "-inf")


def are_numbers(text: pl.Series) -> pl.Series:
    """`is_number` for each cell of a column, infinity aside."""
    return text.str.contains("|".join(_SPELLINGS.values())) & text.str.contains("^[^eE]*[0-9]")


def is_word(cell: str) -> bool:
    """Neither a number nor a missing one."""
    return cell.lower() not in MISSING and not is_number(cell)


def numbers(
    texts: list[pl.Series],
    decimal: str | None,
    source: str | None,
    points_seen: bool,
    usual: str | None = None,
) -> tuple[dict[str, pl.Series], str | None]:
    """The columns that hold only numbers, and the decimal mark if they show one.

    A column that reads two ways follows the table's other columns, or else has the `usual` mark.
    """
    marks = [decimal] if decimal in _SPELLINGS else list(_SPELLINGS)
    readings = [(text, _readings(text, marks)) for text in texts]
    marked = {
        text.name: found for text, plainly in readings if not plainly and (found := _amounts(text, marks))
    }
    readings = [(text, marked.get(text.name, found)) for text, found in readings]
    settled = {mark for _, found in readings if len(found) == 1 for mark in found}
    settled |= {"."} if points_seen else set()
    shown = settled.pop() if len(settled) == 1 else None
    columns = {}
    for text, found in readings:
        if len(found) == 2 and not found["."].equals(found[","]):
            if mark := shown or usual:
                found = {mark: found[mark]}
            elif decimal != POINT_FIRST or text.str.contains(",", literal=True).any():
                raise _ambiguous(text, found, source)
        if found:
            columns[text.name] = next(iter(found.values()))
        if text.name in marked:
            _note_amounts(text, columns[text.name], source)
    return columns, shown


def plain(text: pl.Series) -> pl.Series | None:
    """The numbers, if all are spelled as a program would."""
    for dtype in (pl.Int64, pl.Float64):
        if _parsed(text.head(SAMPLE), dtype) is not None and (values := _parsed(text, dtype)) is not None:
            if text.str.contains(_LEADING_ZERO).any():
                return None
            return values.fill_nan(None) if dtype.is_float() else values
    return None


def without_missing(text: pl.Series) -> pl.Series:
    missing = text.str.to_lowercase().is_in(list(MISSING))
    return text.set(missing, None) if missing.any() else text


def _readings(text: pl.Series, marks: list[str]) -> dict[str, pl.Series]:
    """The column's numbers under each decimal mark that fits it."""
    if len(text) > SAMPLE and not (marks := list(_readings(text.head(SAMPLE), marks))):
        return {}
    if (values := plain(text)) is None:
        text = without_missing(text)
        values = plain(text)
    if values is not None and values.dtype.is_integer():
        return dict.fromkeys(marks, values)
    found = {mark: values if mark == "." and values is not None else _spelled(text, mark) for mark in marks}
    return {mark: column for mark, column in found.items() if column is not None}


def _amounts(text: pl.Series, marks: list[str]) -> dict[str, pl.Series]:
    """`_readings`, for money and percentages."""
    if amounts.bare(without_missing(text.head(SAMPLE))) is None or not amounts.is_marked(text).any():
        return {}
    bare = amounts.bare(without_missing(text))
    return {} if bare is None else _readings(bare, marks)


def _note_amounts(text: pl.Series, values: pl.Series, source: str | None) -> None:
    rows = amounts.is_marked(text).arg_true()
    row = next(iter(text.str.ends_with(")").arg_true()), rows[0])  # a change of sign is the bigger news
    note(
        f"read {counted(len(rows), 'cell')} of {quoted(text.name)} as plain numbers, "
        f"such as {quoted(text[row])} as {values[row]}.",
        source or "The data",
        "amounts",
        column=text.name,
    )


def _spelled(text: pl.Series, mark: str) -> pl.Series | None:
    if not text.str.contains(_SPELLINGS[mark]).all():
        return None
    return plain(text.str.replace_all(_THOUSANDS[mark], "").str.replace_many([",", "−"], [".", "-"]))


def _parsed(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    values = text.cast(dtype, strict=False)
    return values if values.null_count() == text.null_count() else None


def _ambiguous(text: pl.Series, found: dict[str, pl.Series], source: str | None) -> UserError:
    row = (found["."] != found[","]).arg_true()[0]
    problem = (
        f'{quoted(text[row])} could be {found["."][row]} or {found[","][row]}. Set data.decimal to "." '
        'for the first, or to "," for the second.'
    )
    return UserError(problem, source, column=text.name)
