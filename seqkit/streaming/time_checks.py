"""Validating a stream's timestamps, so that neither a mistyped one nor a pause blocks an id's later rows."""

from dataclasses import dataclass
from math import inf
from typing import Any

import polars as pl

from seqkit.data.schema import Schema
from seqkit.data.time.frequency import DAY, MAX_JITTER, MIN_RATE_GAPS
from seqkit.data.time.sampling_rate import accepted_gaps, other_rate

MAX_LATE_STEPS = 4  # rows that are further behind their id's last time may show it to be mistyped


@dataclass(slots=True, eq=False, kw_only=True)
class Timeline:
    """The timestamps seen for one id, as `as_numbers` returns them."""

    time: Any = None  # of the last accepted row
    jump: tuple[Any, Any] = (0, 0)  # the times around the last accepted gap, or the last far one
    rejected: Any = None  # the time of the last row, if that was refused as too early or too late
    last_arrival: Any = None  # the time of the last row, refused or not
    gap: Any = 0  # before that row
    odd_gaps: int = 0  # consecutive similar gaps that do not match the training sampling rate


class TimeChecks:
    def __init__(self, schema: Schema) -> None:
        assert schema.time and schema.spacing
        self.schema, step = schema, schema.spacing.step
        self.unit = DAY if schema.time.kind == "date" else 1  # of the times, in a spacing's units
        self.min_gap, self.max_gap = (gap / self.unit for gap in accepted_gaps(schema))
        self.max_delay = MAX_LATE_STEPS * step / self.unit
        # Past this, a mistyped month, year or leading digit is likelier than a pause.
        steps = 10 if schema.spacing.usual_gaps and schema.gaps != "zero" else 100
        far = max(min(1000 * step, 300 * DAY), 25 * DAY, steps * step) if schema.time.dated else 10_000 * step
        self.far = far / self.unit

    def problem(self, seen: Timeline, time: Any, dtype: pl.DataType) -> str | None:
        """Returns why a row is refused, if its sampling rate differs or its time is far ahead."""
        gap, seen.last_arrival = time - seen.last_arrival, time
        if gap > 0:  # refused rows count too, so that the refusals last as long as the rate
            similar = gap <= MAX_JITTER * seen.gap and seen.gap <= MAX_JITTER * gap
            seen.odd_gaps = 0 if self.min_gap <= gap <= self.max_gap else seen.odd_gaps * similar + 1
            seen.gap = gap
        if seen.odd_gaps >= MIN_RATE_GAPS:
            return f"the rows {other_rate(seen.gap * self.unit, self.schema)}"
        # A mistyped year and a pause look alike until the next row, which is far ahead only after a pause.
        if time - seen.time <= self.far or (seen.rejected is not None and seen.time < seen.rejected <= time):
            return None
        seen.rejected = time
        this, last = pl.Series([time, seen.time]).cast(dtype)
        return (
            f"{this} is far later than the last time{' of this id' if self.schema.id else ''}, {last}. "
            "Correct it. If there was a pause, send the row again or go on with the next."
        )

    def disproves_jump(self, seen: Timeline, time: Any) -> bool:
        """Whether this is the second row in order inside a gap that the id jumped, which suggests a typo."""
        before, after = seen.jump
        return seen.rejected is not None and before < seen.rejected < time < after - self.max_delay

    def accept(self, seen: Timeline, time: Any) -> None:
        before, after = seen.jump
        if seen.time is None:
            seen.jump = -inf, time
        elif time - seen.time > self.far or (time > seen.time and not self.far < after - before < inf):
            seen.jump = seen.time, time
        seen.time, seen.last_arrival, seen.rejected = time, time, None
