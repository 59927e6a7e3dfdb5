"""Numbering words, characters and categories."""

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

    def encode(self, values: pl.Series) -> Array:
        codes = values.cast(pl.Enum(self.entries), strict=False).to_physical().cast(pl.Int32) + 1
        return codes.fill_null(UNKNOWN).to_numpy()
