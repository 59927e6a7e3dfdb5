"""How far to forecast each series, and the limits on that."""

import numpy as np

from seqkit.data.rows import POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.data.time.catalogue import for_common_period
from seqkit.data.time.frequency import positions
from seqkit.data.time.horizon import Horizon
from seqkit.errors import UserError, counted, listed, quoted
from seqkit.notes import note

MAX_HORIZON = 720  # the furthest that the network is pretrained for
MAX_FORECASTS = 50_000_000  # series × steps × targets
DEFAULT_HORIZON = 10  # where there is no season


def check_reach(steps: int, problem: str) -> None:
    if steps > MAX_HORIZON:
        raise UserError(
            f"{problem}, and the pretrained network forecasts up to {MAX_HORIZON}. Forecast fewer or longer "
            "steps, or train a network: see seqkit init.",
            key="data.horizon",
        )


def for_one_period(
    rows: Rows, schema: Schema, seasons: list[int], horizon: int | None, origin: str | None
) -> Rows:
    """Aligns a catalogue on the horizon, which by default is that of the series that ends last."""
    if not (schema.id and schema.time):
        return rows
    if horizon is None:
        ends = np.flatnonzero(rows.last)
        lengths, _ = default_lengths(rows, schema, ends, seasons)
        horizon = int(lengths[positions(rows.frame[schema.time.name][ends]).argmax()])
    return for_common_period(rows, schema, horizon, origin, patience=horizon, reach=MAX_HORIZON)


def default_lengths(rows: Rows, schema: Schema, ends: Array, seasons: list[int]) -> tuple[Array, str]:
    """Returns the steps to forecast after each of `ends`, and the reason."""
    closing = _closing_rows(rows, schema, ends)
    future = bool(closing.any())
    if future and schema.time and rows.ahead is not None:  # empty rows may only pad a series that ends early
        in_file = rows.ahead.drop_nulls(POSITION)
        future = (in_file[schema.time.name] > rows.frame[schema.time.name].max()).any()
    if future:
        check_reach(closing.max(), f"{rows.source} closes with {closing.max():,} rows to forecast")
        return np.where(closing, closing, int(np.median(closing[closing > 0]))), "the closing rows"
    if seasons and seasons[0] <= MAX_HORIZON:
        return np.full(len(ends), seasons[0]), "one season"
    return np.full(len(ends), DEFAULT_HORIZON), "by default"


def horizon_after(rows: Rows, schema: Schema, ends: Array, lengths: Array) -> tuple[Horizon, Array]:
    """Returns a horizon as long as the longest of `lengths`, and which of its rows are wanted."""
    length = int(lengths.max())
    if (count := len(ends) * length * len(schema.targets)) > MAX_FORECASTS:
        raise UserError(
            f"these are {count:,} values to forecast, and the limit is {MAX_FORECASTS:,}. Lower "
            "data.horizon, name fewer columns with data.target, or split the file.",
            rows.source,
        )
    horizon = Horizon.after(rows, schema, ends, length, complete=False)
    if horizon.steps is not None:
        reach = int(horizon.steps.max())
        check_reach(reach, f"a closing row of {rows.source} is {reach:,} steps after the last value")
    wanted = (np.arange(length) < lengths[:, None]).ravel()
    if schema.known:
        _check_known(rows, schema, ends, horizon, wanted)
    return horizon, wanted


def _closing_rows(rows: Rows, schema: Schema, ends: Array) -> Array:
    """Counts each series' rows after its last value."""
    if rows.ahead is None or not schema.id:
        return np.full(len(ends), 0 if rows.ahead is None else rows.ahead.height)
    counts = rows.ahead.group_by(schema.id).len(" rows")
    in_order = rows.frame[schema.id][ends].join(counts, schema.id, "left", maintain_order="left")
    return in_order[" rows"].fill_null(0).to_numpy().astype(np.int64)


def _check_known(rows: Rows, schema: Schema, ends: Array, horizon: Horizon, wanted: Array) -> None:
    """Refuses known inputs that no series has for the whole horizon, and names the series that lack some."""
    numbers = [name for name in schema.known if schema.inputs[name] == "number"]
    empty = [name for name in numbers if not horizon.frame[name].count()]
    given = 0 if empty else int(_closing_rows(rows, schema, ends).max())
    if given < horizon.length:
        raise UserError(
            f"the closing rows give {listed(empty or schema.known)} for {counted(given, 'step')}, and the "
            f"horizon is {horizon.length}. Add rows with the known inputs filled and the target empty"
            f"{', lower data.horizon' if given else ''}, or set `known: []` to forecast without them.",
            rows.source,
        )
    for name in numbers:
        lacking = (horizon.frame[name].is_null().to_numpy() & wanted).reshape(len(ends), -1)
        if lacking.any():
            series = rows.sequence[ends[lacking.any(axis=1)]]
            whose = f", of {listed(rows.names(schema.id, ', ')[series])}" if schema.id else ""
            steps = counted(int(lacking.sum()), "step")
            note(f"{quoted(name)} is missing for {steps} ahead{whose}, so its mean stands in.", rows.source)
