"""Money and percentages as spreadsheets show them: $1,200.50, 12%, and (4) for minus four."""

import polars as pl

_UNIT = r"[\p{Sc}%]"
_DIGITS = r"[.,]?[0-9][0-9.,'’\s]*"
_SIGNED = rf"[+−-]?(\p{{Sc}}\s*[+−-]?)?{_DIGITS}{_UNIT}?"
AMOUNT = rf"^({_SIGNED}|(\p{{Sc}}\s*)?\({_SIGNED}\))$"  # a bare number is one too
_MARK = r"[\p{Sc}%(]"


def is_marked(text: pl.Series) -> pl.Series:
    """Returns which cells have a unit or brackets."""
    return text.str.contains(_MARK)


def units(text: pl.Series) -> pl.Series:
    """Returns each cell's currency sign or percent sign, or null."""
    return text.str.extract(_UNIT, 0)


def percentages(cells: pl.DataFrame) -> tuple[str, ...]:
    """Returns the columns that are written with a percent sign, judged by their first cells."""
    texts = (column.head(1000) for column in cells if column.dtype == pl.String)
    return tuple(text.name for text in texts if text.str.ends_with("%").any())


def strip_units(text: pl.Series) -> pl.Series | None:
    """Removes the unit and turns brackets into a minus. Returns None unless all are amounts in one unit."""
    if not text.str.contains(AMOUNT).all():
        return None
    found = units(text).drop_nulls()
    ambiguous = "%" in found and len(found) < text.count()  # beside 12%, 0.5 may be 50% or 0.5%
    if found.n_unique() > 1 or ambiguous:
        return None
    return text.str.replace_all(rf"\s*{_UNIT}\s*", "").str.replace(r"^\((.*)\)$", "-$1")
