"""The forecast horizon: the file's future rows, or else the next times at the series' frequency."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.data.time.frequency import Spacing, positions
from seqkit.data.time.infer_frequency import add_inferred_zone
from seqkit.data.time.zones import note_local_zone
from seqkit.errors import UserError, counted, listed
from seqkit.notes import note

MAX_HORIZONS = 100  # how far ahead a future row may lie
STEP = " step"


@dataclass(frozen=True)
class Horizon:
    frame: pl.DataFrame  # `length` rows for each origin, with their times and known inputs
    length: int
    source: str
    time: str | None = None
    spacing: Spacing | None = None
    steps: Array | None = None  # (origins, length) how far ahead each row is, unless that is 1, 2, 3...

    @classmethod
    def after(cls, rows: Rows, schema: Schema, ends: Array, length: int, complete: bool = True) -> Self:
        """Return the horizon of the forecasts whose last observed rows are `ends`.

        Unless it must be `complete`, the known inputs that the file lacks are null.
        """
        origins, nth = np.repeat(ends, length), np.tile(np.arange(1, length + 1), len(ends))
        has_future = schema.known or rows.ahead is not None
        given = _future_rows(rows, schema, origins, nth, complete) if has_future else None
        if not (schema.time and schema.spacing):
            return cls(pl.DataFrame({STEP: nth}) if given is None else given, length, rows.source)
        time, spacing = schema.time.name, schema.spacing
        last = rows.frame[time][origins]
        spacing = spacing if rows.past else add_inferred_zone(spacing, rows.frame[time], rows.first)
        if spacing.zone and not schema.spacing.zone:
            note_local_zone(spacing.zone, rows.source)
        if given is None:
            times = next_times(rows, schema, spacing, origins, last, nth)
            given = times.to_frame()
            if not spacing.own_weeks:
                return cls(given, length, rows.source, time, spacing)
        elif (times := given[time]).has_nulls():  # past its future rows, a series continues at its frequency
            dated = times.is_not_null().to_numpy()
            latest = times.zip_with(pl.Series(dated | (nth > 1)), last).forward_fill()
            further = np.cumsum(~dated.reshape(-1, length), axis=1).ravel()
            times = next_times(rows, schema, spacing, origins, latest, further)
        steps = _steps_ahead(last, times, spacing, length) if spacing.even else nth.reshape(-1, length)
        if steps.max() > MAX_HORIZONS * length:
            at = int((steps > MAX_HORIZONS * length).argmax())
            raise UserError(
                f"the future row at {times[at]} is {steps.flat[at]:,} steps after the last value, at "
                f"{last[at]}, and the horizon is {length}. Check these times.",
                rows.source,
            )
        skips = (steps.ravel() != nth).any()
        return cls(given.with_columns(times), length, rows.source, time, spacing, steps if skips else None)

    @property
    def steps_ahead(self) -> Array:
        """(origins, length): how far ahead each row is."""
        if self.steps is not None:
            return self.steps
        return np.broadcast_to(np.arange(1, self.length + 1), (self.frame.height // self.length, self.length))

    def of(self, origins: Array) -> Self:
        """Return the horizon of some of the origins."""
        rows = origins[:, None] * self.length + np.arange(self.length)
        return replace(self, frame=self.frame[rows.ravel()], steps=self.steps_ahead[origins])

    def grid(self, offset: int, size: int) -> Rows:
        """Return the `size` steps that start `offset` steps after each origin, as the network reads them.

        A step that has no future row has the known inputs of the next row, or else of the last.
        """
        frame = self.frame
        if self.steps is not None or offset or size != self.length:
            steps, wanted = self.steps_ahead, offset + np.arange(1, size + 1)
            origin = np.arange(len(steps))[:, None]
            spread = origin * (steps.max() + offset + size)
            rows = np.searchsorted((steps + spread).ravel(), wanted + spread)
            rows = np.minimum(rows, (origin + 1) * self.length - 1)
            frame, moves = frame[rows.ravel()], wanted - steps.ravel()[rows]
            if self.time and self.spacing:
                frame = frame.with_columns(self.spacing.shift(frame[self.time], moves.ravel()))
        return Rows(frame, np.arange(frame.height) % size == 0, self.source)


def windows_at(rows: Rows, ends: Array, length: int) -> Rows:
    """Return a sequence for each end: the `length` rows up to it."""
    spans = rows.histories(np.empty(0))[ends].last(length)
    first = np.diff(np.repeat(np.arange(len(ends)), spans.lengths), prepend=-1) > 0
    return Rows(rows.frame[spans.steps()], first, rows.source)


def append_forecasts(rows: Rows, schema: Schema, steps: Rows, values: Array) -> Rows:
    """Append to each sequence its `steps`, with (sequences, steps, targets) `values` as the targets.

    Inputs that are not known in advance keep their last values.
    """
    targets = values.reshape(-1, len(schema.targets)).T.astype(np.float64)
    added = rows.frame[np.flatnonzero(rows.last)[steps.sequence]]
    given = (column for column in steps.frame if column.name in added.columns)
    added = added.with_columns(given).with_columns(map(pl.Series, schema.targets, targets))
    series = np.concatenate([rows.sequence, steps.sequence])
    order = np.argsort(series, kind="stable")
    frame = pl.concat([rows.frame, added], how="diagonal_relaxed")[order]
    return Rows(frame, np.diff(series[order], prepend=-1) > 0, rows.source)


def next_times(
    rows: Rows, schema: Schema, spacing: Spacing, origins: Array, times: pl.Series, steps: Array
) -> pl.Series:
    """Move each time forward by its steps, in the weekly pattern of its origin's series."""
    history = rows.frame[times.name]
    if spacing.pattern and not rows.past and spacing.pattern.is_outdated(spacing.slots(history)):
        raise UserError(
            f"the run was trained on rows that are {spacing.describe()}, but these regularly fall at other "
            f"times too, such as {history.filter(spacing.off_pattern(history))[-1]}. Add future rows with "
            "the times to forecast and the target empty, or train on rows like these. If summer time has "
            "moved them, train with data.timezone.",
            rows.source,
        )
    moved = spacing.shift(times, steps)
    if spacing.own_weeks:
        weeks = [spacing.own_weeks.get(name) for name in rows.names(schema.id)]
        for week in set(weeks) - {None}:
            weekly = spacing.model_copy(update={"unit": "wall", "week": week})
            follows = np.array([one == week for one in weeks])[rows.sequence[origins]]
            moved = moved.scatter(
                np.flatnonzero(follows), weekly.shift(times.filter(follows), steps[follows])
            )
    return moved


def steps_between(schema: Schema, names: pl.Series, earlier: pl.Series, later: pl.Series) -> Array:
    """Count the steps from each earlier time to the later, in the weekly pattern of the named series."""
    spacing = schema.spacing
    assert spacing
    if not spacing.even:
        gaps = positions(later, spacing.unit) - positions(earlier, spacing.unit)
        return np.asarray(gaps // (2 * spacing.size) + 1)  # up to two usual gaps pass for one step
    steps = spacing.ticks(later) - spacing.ticks(earlier)
    weeks = [spacing.own_weeks.get(name) for name in names] if spacing.own_weeks else []
    for week in set(weeks) - {None}:
        weekly = spacing.model_copy(update={"unit": "wall", "week": week})
        steps = np.where([one == week for one in weeks], weekly.ticks(later) - weekly.ticks(earlier), steps)
    return np.asarray(steps)


def _future_rows(rows: Rows, schema: Schema, origins: Array, nth: Array, complete: bool) -> pl.DataFrame:
    """Return the nth future row after each origin. A missing one is empty, if the run can do without."""
    keys, length = [*schema.id, STEP], int(nth.max())
    wanted = pl.DataFrame([*(rows.frame[name][origins] for name in schema.id), pl.Series(STEP, nth)])
    given = rows.frame.clear() if rows.ahead is None else rows.ahead
    step = 1 + (pl.int_range(pl.len()).over(schema.id) if schema.id else pl.int_range(pl.len()))
    given = given.select(*schema.keys, *schema.known, step.alias(STEP))
    if further := int((given[STEP] > length).sum()):
        left_out = counted(further, "future row")
        note(f"left out {left_out} past the horizon of {length}.", rows.source, "past the horizon")
    numbers = [name for name in schema.known if schema.inputs[name] == "number"]
    missing = wanted.join(given.drop_nulls(numbers), on=keys, how="anti", maintain_order="left")
    future = wanted.join(given, on=keys, how="left", maintain_order="left")
    if complete and schema.known and missing.height:
        whose = f", the first of them for {listed(missing.select(schema.id).row(0))}" if schema.id else ""
        time = missing.head(1).join(future, on=keys)[schema.time.name][0] if schema.time else None
        raise UserError(
            f"this run reads {listed(schema.known)} for the steps that it forecasts, and lacks "
            f"{counted(missing.height, 'such step')}{whose}{'' if time is None else f' ({time})'}. Give a "
            f"file that goes on for {counted(length, 'row')} after the last value, with these filled and "
            "the target empty.",
            rows.source,
        )
    return future


def _steps_ahead(last: pl.Series, times: pl.Series, spacing: Spacing, length: int) -> Array:
    """Count steps as in training: a holiday or an off-pattern row is a step, and a repeated time is not."""
    ticks = spacing.ticks(times).reshape(-1, length)
    strides = np.diff(ticks, prepend=spacing.ticks(last)[::length, None])
    steps = np.cumsum(np.maximum(strides, spacing.off_pattern(times).reshape(-1, length)), axis=1)
    return np.asarray(np.maximum(steps, 1))
