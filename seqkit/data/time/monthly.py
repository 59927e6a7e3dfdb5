"""The fixed days of each month on which a series has rows, such as the 1st and the 15th."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from seqkit.data.spans import Array

MAX_DAYS = 8
MIN_MONTHS = 3
MAX_STRAY_SHARE = 0.05
RECENT_DATES = 12


class MonthlyPattern(BaseModel):
    """The methods are those of `WeeklyPattern`, and a slot is a day, counted from 1970."""

    model_config = ConfigDict(frozen=True)

    days: tuple[int, ...]  # one that a month lacks stands for its last day

    @classmethod
    def infer(cls, slots: Array) -> Self | None:
        dates = np.unique(slots).astype("datetime64[D]")
        days = (dates - dates.astype("datetime64[M]")).astype(np.int64) + 1
        is_last = dates.astype("datetime64[M]") != (dates + 1).astype("datetime64[M]")
        for last in (31, 30, 29):  # February's end may stand for any of them
            counts = np.bincount(np.where(is_last, np.maximum(days, last), days))
            common = np.flatnonzero(counts > counts.max() / 2)
            regular = counts.max() >= MIN_MONTHS and counts[common].sum() >= (1 - MAX_STRAY_SHARE) * len(days)
            if regular and 1 < len(common) <= MAX_DAYS:
                return cls(days=common.tolist())
        return None

    def ticks(self, slots: Array) -> Array:
        """Number the pattern's days. An off-pattern day shares the number of the one before it."""
        before = slots.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) * len(self.days)
        passed = sum(self.slots_at(before + nth) <= slots for nth in range(len(self.days)))
        return np.asarray(before + passed - 1)

    def slots_at(self, ticks: Array) -> Array:
        months, nth = np.divmod(ticks, len(self.days))
        start, end = ((months + ahead).astype("datetime64[M]").astype("datetime64[D]") for ahead in (0, 1))
        return np.asarray(np.minimum(start + np.array(self.days)[nth], end) - 1, np.int64)

    def off_pattern(self, slots: Array) -> Array:
        return np.asarray(self.slots_at(self.ticks(slots)) != slots)

    def is_outdated(self, slots: Array) -> bool:
        """Return whether too many recent rows fall on other days to be exceptions."""
        return bool(self.off_pattern(np.unique(slots)[-RECENT_DATES:]).sum() > RECENT_DATES / 4)

    def seasons(self) -> list[int]:
        """Return the steps in a month and in a year."""
        return [len(self.days), 12 * len(self.days)]

    def describe(self) -> str:
        *earlier, final = ("the last" if day == 31 else str(day) for day in self.days)
        return f"on days {', '.join(earlier)} and {final} of each month"
