"""Which times of a stream are believed, so that neither a mistyped time nor a pause silences an id."""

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
    """Of one id, with times as `as_numbers` gives them."""

    time: Any = None  # of the last accepted row
    jump: tuple[Any, Any] = (0, 0)  # the times around the last accepted gap, or the last far one
    doubted: Any = None  # the time of the last row, if that was refused as too early or too late
    arrived: Any = None  # the time of the last row, refused or not
    gap: Any = 0  # before that row
    odd_gaps: int = 0  # how many like it came in succession, if they are of another sampling rate


class TimeChecks:
    def __init__(self, schema: Schema) -> None:
        assert schema.time and schema.spacing
        self.schema, step = schema, schema.spacing.step
        self.unit = DAY if schema.time.kind == "date" else 1  # of the times, in a spacing's units
        self.min_gap, self.max_gap = (gap / self.unit for gap in accepted_gaps(schema))
        self.late = MAX_LATE_STEPS * step / self.unit
        # Past this, a mistyped month, year or leading digit is likelier than a pause.
        steps = 10 if schema.spacing.usual_gaps and schema.gaps != "zero" else 100
        far = max(min(1000 * step, 300 * DAY), 25 * DAY, steps * step) if schema.time.dated else 10_000 * step
        self.far = far / self.unit

    def problem(self, line: Timeline, time: Any, dtype: pl.DataType) -> str | None:
        """Why a row that arrives at this time is refused, if it is for its rate or for being far ahead."""
        gap, line.arrived = time - line.arrived, time
        if gap > 0:  # refused rows count too, so that the refusals last as long as the rate
            alike = gap <= MAX_JITTER * line.gap and line.gap <= MAX_JITTER * gap
            line.odd_gaps = 0 if self.min_gap <= gap <= self.max_gap else line.odd_gaps * alike + 1
            line.gap = gap
        if line.odd_gaps >= MIN_RATE_GAPS:
            return f"the rows {other_rate(line.gap * self.unit, self.schema)}"
        # A mistyped year and a pause look alike until the next row, which is far ahead only after a pause.
        if time - line.time <= self.far or (line.doubted is not None and line.time < line.doubted <= time):
            return None
        line.doubted = time
        this, last = pl.Series([time, line.time]).cast(dtype)
        return (
            f"{this} is far later than the last time{' of this id' if self.schema.id else ''}, {last}. "
            "Correct it. If there was a pause, send the row again or go on with the next."
        )

    def disproves_jump(self, line: Timeline, time: Any) -> bool:
        """Whether this is the second row in order that lies in a gap which the id has jumped."""
        before, after = line.jump
        return line.doubted is not None and before < line.doubted < time < after - self.late

    def accept(self, line: Timeline, time: Any) -> None:
        before, after = line.jump
        if line.time is None:
            line.jump = -inf, time
        elif time - line.time > self.far or (time > line.time and not self.far < after - before < inf):
            line.jump = line.time, time
        line.time, line.arrived, line.doubted = time, time, None
