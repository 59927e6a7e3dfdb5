"""Catalogues: series that run side by side up to one present, and so are forecast for one common period."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.data.rows import BEGAN, PART, POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.data.time.frequency import positions
from seqkit.data.time.horizon import next_times, steps_between
from seqkit.errors import counted, listed
from seqkit.notes import note

MIN_LATENESS = 3  # steps that a series may be behind and not have ended, however short the horizon


def for_common_period(
    rows: Rows, schema: Schema, horizon: int, origin: str | None, patience: int, reach: int
) -> Rows:
    """Gives a catalogue's late series closing rows for the common period, and leaves out those that ended.

    A series has ended if it is more than `patience` steps behind. `origin` overrules that and `is_catalogue`.
    `reach` is the furthest step that can be forecast.
    """
    if origin == "own" or not _share_a_calendar(rows, schema):
        return rows
    assert schema.time and schema.spacing
    time, ends = schema.time.name, np.flatnonzero(rows.last)
    present = rows.frame[time][ends][int(positions(rows.frame[time][ends]).argmax())]
    if not (behind := steps_behind(rows, schema)).any():
        return rows
    ahead = rows.frame.clear() if rows.ahead is None else rows.ahead
    # Empty rows that reach the file's last time only fill its grid, until the present. Others are a request.
    now = pl.lit(present, ahead[time].dtype)
    fill_grid = pl.col(time).max().over(schema.id) >= pl.max_horizontal(pl.col(time).max(), now)
    future = ahead.filter(~fill_grid | (pl.col(time) > now))
    asking = _has_rows_in(future, rows, schema)
    if not (origin or is_catalogue(rows, schema, behind)):
        if (early := (behind > 0) & ~asking).any():
            note(
                f"the series lie at different times, so each is forecast from its own end, which is before "
                f"{present} for {rows.describe_series(schema.id, early)}. "
                "For one period, give --origin common.",
                rows.source,
            )
        return rows
    ended = ~asking & (behind > (np.inf if origin else max(patience, MIN_LATENESS)))
    ended |= (behind > 0) & (behind + horizon > reach)
    late = (behind > 0) & ~ended
    added = np.repeat(ends[late & ~asking], horizon)
    if len(added):
        steps = behind[rows.sequence[added]] + np.arange(len(added)) % horizon + 1
        times = next_times(rows, schema, schema.spacing, added, rows.frame[time][added], steps)
        future = pl.concat([future, rows.frame[schema.id][added].with_columns(times)], how="diagonal")
    if (moved := late & ~_has_rows_in(future.filter(pl.col(time) <= now), rows, schema)).any():
        note(
            f"no value yet for {present} in {rows.describe_series(schema.id, moved)}, at most "
            f" {counted(int(behind[moved].max()), 'step')} behind. The forecast is of the steps after it.",
            rows.source,
        )
    if ended.any():
        note(
            f"left out {rows.describe_series(schema.id, ended)} that ended "
            f"{counted(int(behind[ended].min()), 'step')} or more before {present}. "
            "To forecast each series from its own end, give --origin own.",
            rows.source,
        )
    return _without_series(replace(rows, ahead=future), schema, ended)


def with_known_future(rows: Rows, schema: Schema, horizon: int) -> Rows:
    """Leaves out the series that lack known inputs for the horizon, unless all do."""
    if not (schema.known and schema.id) or rows.ahead is None:
        return rows
    numbers = [name for name in schema.known if schema.inputs[name] == "number"]
    given = rows.ahead.filter(pl.int_range(pl.len()).over(schema.id) < horizon).drop_nulls(
        [POSITION, *numbers]
    )
    lacking = ~_has_rows_in(given.filter(pl.len().over(schema.id) == horizon), rows, schema)
    if lacking.all():
        return replace(rows, ahead=rows.ahead.drop_nulls(POSITION))  # the file's own, for the error to count
    if lacking.any():
        note(
            f"left out {rows.describe_series(schema.id, lacking)} for lack of {listed(schema.known)} in the "
            f"{counted(horizon, 'step')} ahead. Add rows with these filled and the target empty.",
            rows.source,
        )
    return _without_series(rows, schema, lacking)


def is_catalogue(rows: Rows, schema: Schema, behind: Array) -> bool:
    """Whether the series run side by side, and the file's last time is where they end as a rule.

    That is so if all end near it, or twice as many in the last two steps as in any two earlier ones.
    """
    steps, counts = np.unique(behind, return_counts=True)
    pairs = counts + np.append(counts[1:] * (np.diff(steps) == 1), 0)
    together = steps[-1] <= MIN_LATENESS or pairs[0] >= 2 * pairs[steps > 1].max()
    return bool(together) and _side_by_side(rows, schema)


def steps_behind(rows: Rows, schema: Schema) -> Array:
    """Returns how many steps each series lacks, up to the last value of any."""
    assert schema.time
    ends = rows.frame[schema.time.name].filter(rows.last)
    present = ends.new_from_index(int(positions(ends).argmax()), len(ends))
    return steps_between(schema, rows.names(schema.id), ends, present)


def with_closing_zeros(rows: Rows, schema: Schema) -> Rows:
    """Adds a 0 at the file's last time to each series that ends sooner, for when an absent row means 0."""
    # A known input has no value in an absent row, and a held-out file has its own last time.
    if schema.known or not _share_a_calendar(rows, schema) or rows.frame[PART].n_unique() > 1:
        return rows
    assert schema.time and schema.spacing
    time, behind = schema.time.name, steps_behind(rows, schema)
    if rows.ahead is not None:  # an empty row is not an absent one
        waiting = rows.ahead.filter(pl.col(time) <= rows.frame[time].max())
        behind = behind * ~_has_rows_in(waiting, rows, schema)
    if not behind.any() or not _side_by_side(rows, schema):
        return rows
    source = np.repeat(np.arange(len(rows)), 1 + (rows.last & (behind > 0)[rows.sequence]))
    added = np.diff(source, prepend=-1) == 0
    frame = rows.frame[source]
    frame = frame.with_columns(
        *(pl.when(pl.Series(added)).then(0.0).otherwise(name).alias(name) for name in schema.targets),
        schema.spacing.shift(frame[time], added * behind[rows.sequence[source]]),
    )
    early = rows.describe_series(schema.id, behind > 0)
    note(f"took the steps after the last row of {early} as zero, up to {frame[time].max()!s}.", rows.source)
    return replace(rows, frame=frame, first=rows.first[source] & ~added)


def _without_series(rows: Rows, schema: Schema, left_out: Array) -> Rows:
    if not left_out.any():
        return rows
    rows = rows.where(~left_out[rows.sequence])
    if rows.ahead is None:
        return rows
    kept = rows.frame[schema.id].filter(rows.first)
    return replace(rows, ahead=rows.ahead.join(kept, schema.id, "semi", maintain_order="left"))


def _share_a_calendar(rows: Rows, schema: Schema) -> bool:
    """Times that are plain numbers may count from each series' own start, as a machine's cycles do."""
    return bool(schema.id and schema.dated and schema.spacing and schema.spacing.even and rows.sequence[-1])


def _side_by_side(rows: Rows, schema: Schema) -> bool:
    """Whether no moment parts the series into those that have ended and those that are still to begin."""
    assert schema.time
    times = rows.frame[schema.time.name]
    began = rows.frame[BEGAN].fill_null(times) if BEGAN in rows.frame.columns else times
    begins, ends = positions(began.filter(rows.first)), positions(times.filter(rows.last))
    order = np.argsort(begins)
    return bool((begins[order][1:] <= np.maximum.accumulate(ends[order])[:-1]).all())


def _has_rows_in(frame: pl.DataFrame, rows: Rows, schema: Schema) -> Array:
    names = frame.select(pl.concat_str(schema.id, separator="\t")).to_series()
    return rows.names(schema.id).is_in(names.implode()).to_numpy()
