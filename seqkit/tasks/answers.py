"""Laying out a table of answers."""

import polars as pl


def joined(keys: list[pl.Series], columns: list[pl.Series]) -> pl.DataFrame:
    """Where two columns would have one name, the earlier, which is the user's, gets a trailing `_`."""
    named: dict[str, pl.Series] = {}
    for column in reversed([*keys, *columns]):
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    return pl.DataFrame(dict(reversed(named.items())))
