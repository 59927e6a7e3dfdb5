"""Numbering words, characters and categories."""

import re
from functools import cached_property
from typing import Self

import polars as pl
from pydantic import BaseModel

from seqkit.data.spans import Array

UNKNOWN = 0


class Vocabulary(BaseModel):
    """Entries are numbered from 1, the most common first."""

    entries: list[str]

    @classmethod
    def fit(cls, values: pl.Series, most: int, min_count: int = 1) -> Self:
        counts = values.drop_nulls().alias("entry").value_counts().filter(pl.col("count") >= min_count)
        return cls(
            entries=counts.sort("count", "entry", descending=[True, False])["entry"].head(most).to_list()
        )

    @property
    def size(self) -> int:
        return len(self.entries) + 1

    @cached_property
    def enum(self) -> pl.Enum:
        """Kept, since building it takes longer than encoding a short text."""
        return pl.Enum(self.entries)

    def encode(self, values: pl.Series) -> Array:
        codes = values.cast(self.enum, strict=False).to_physical().cast(pl.Int32) + 1
        return (codes.fill_null(UNKNOWN) if codes.has_nulls() else codes).to_numpy()

    def encode_labels(self, values: pl.Series) -> Array:
        """Also takes `1.0` for `1` and `true` for `True`, as a frame or a spreadsheet respells them."""
        codes = self.encode(values)
        if UNKNOWN not in codes:
            return codes
        unknown = values.filter(codes == UNKNOWN).drop_nulls().unique(maintain_order=True)
        entries = {_meaning(entry): entry for entry in self.entries if _meaning(entry) is not None}
        same = {value: entries[_meaning(value)] for value in unknown if _meaning(value) in entries}
        return self.encode(values.replace(same)) if same else codes


def _meaning(label: str) -> str | None:
    if label.lower() in ("true", "false"):
        return label.lower()
    whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0+)?", label)
    return whole[1] if whole else None
