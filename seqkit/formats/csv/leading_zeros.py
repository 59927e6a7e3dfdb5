"""Finding codes such as 007 below a text table's sample, before Polars would read them as numbers."""

from contextlib import suppress

import numpy as np
import polars as pl

from seqkit.formats.csv.body import Body

_CHUNK = 1 << 18  # bytes that stay in the processor's cache
_CODE = r"^\s*0[0-9]+\s*$"


def _columns_with_codes(body: Body, names: list[str]) -> list[str]:
    """Returns those of these columns that hold a code such as 007 in any row."""
    if names and _may_hold_codes(body.data, ord(body.dialect.separator)):
        with suppress(pl.exceptions.PolarsError):  # the reading itself reports it, with its line
            cells = pl.scan_csv(body.data, **body.csv_options({}))
            found = cells.select(pl.col(names).str.contains(_CODE).any()).collect(engine="streaming")
            return [column.name for column in found if column[0]]
    return []


def _may_hold_codes(data: bytes, separator: int) -> bool:
    """Whether a cell begins with 0 and a digit, and not as 05:00 or 05/01 does. Far quicker than parsing."""
    every_byte = np.frombuffer(data, np.uint8)
    for start in range(0, len(data), _CHUNK):
        chunk = every_byte[start : start + _CHUNK + 3]
        edge = (chunk == separator) | (chunk <= ord('"'))  # which takes in spaces and line ends
        digit = chunk - ord("0") < 10  # a lower byte wraps round
        begins = edge[:-2] & (chunk[1:-1] == ord("0")) & digit[2:]
        if (begins[:-1] & (edge | digit)[3:]).any():
            return True
    return data[-2:-1] == b"0" and data[-1:].isdigit()  # a last cell with no line end after it
