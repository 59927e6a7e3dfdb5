"""Known inputs in a stream. They come as rows ahead: with the target empty, as a file's closing rows do."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.missing import check_future_range
from seqkit.data.rows import POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.data.sorting import as_numbers
from seqkit.errors import UserError, counted, listed
from seqkit.formats.table import Table
from seqkit.notes import note
from seqkit.streaming.history import Histories

MAX_AHEAD = 10_000  # rows that wait for each id, beyond one horizon

Key = tuple[str, ...]
Row = tuple[Any, ...]  # of the cleaned frame, with its time as a number
Predict = Callable[[Rows], pl.DataFrame]


def check_rows_ahead(frame: pl.DataFrame, schema: Schema, table: Table) -> None:
    """Refuses what `predict` would refuse in a file's closing rows."""
    ahead = frame.with_row_index(POSITION).filter(_is_ahead(schema))
    check_future_range(Rows(frame, np.zeros(0, bool), table.source, ahead), schema, table)
    for name in schema.known:
        if schema.inputs[name] == "number" and ahead[name].has_nulls():
            problem = "the target is empty, so this is a row ahead, and needs every known input."
            raise table.error(problem, ahead.filter(pl.col(name).is_null())[POSITION][0], name)


def _is_ahead(schema: Schema) -> pl.Expr:
    return pl.all_horizontal(pl.col(*schema.targets).is_null())


@dataclass
class Pending:
    """What has arrived since the last predictions."""

    rows: list[Row] = field(default_factory=list)  # for the histories
    places: list[int | None] = field(default_factory=list)  # of each in the batch, unless it was a row ahead
    latest: dict[Key, Any] = field(default_factory=dict)  # each id's greatest time among them
    due: dict[Key, tuple[int, Row]] = field(default_factory=dict)  # the row that may complete a forecast


class RowsAhead:
    """Forecasts an id whenever a row changes its history or its next `horizon` steps, and all are known."""

    def __init__(self, histories: Histories, horizon: int) -> None:
        schema = histories.schema
        assert schema.time and histories.checks
        self.histories, self.schema, self.horizon = histories, schema, horizon
        self.time, self.far = schema.time.name, histories.checks.far
        self.waiting: OrderedDict[Key, dict[Any, Row]] = OrderedDict()  # by time; the least recent id first

    def forecasts(
        self, frame: pl.DataFrame, source: str, refused: dict[int, str], predict: Predict
    ) -> Iterator[pl.DataFrame]:
        """`refused` receives the index and the reason of each bad row."""
        schema, pending = self.schema, Pending()
        numbered = frame.with_columns(pl.Series(self.time, as_numbers(frame[self.time])))
        ids, time_at = [frame.columns.index(name) for name in schema.id], frame.columns.index(self.time)
        known = [frame.columns.index(name) for name in schema.known]

        def as_frame(rows: list[Row]) -> pl.DataFrame:
            typed = pl.DataFrame(rows, numbered.schema, orient="row")
            return typed.with_columns(pl.col(self.time).cast(frame[self.time].dtype))

        def flush() -> Iterator[pl.DataFrame]:
            nonlocal pending
            done, pending = pending, Pending()
            self._extend_histories(done, as_frame(done.rows), source, refused)
            due = {key: one for key, one in done.due.items() if one[0] not in refused and self._is_ready(key)}
            yield from self._predict(list(due.items()), as_frame, predict, source, refused)

        is_ahead = frame.select(_is_ahead(schema)).to_series().to_list()
        for place, (row, ahead) in enumerate(zip(numbered.rows(), is_ahead, strict=True)):
            key, time = tuple(row[at] for at in ids), row[time_at]
            if key in pending.due or (ahead and key in pending.latest and time <= pending.latest[key]):
                yield from flush()
            waiting = self._waiting_of(key, source)
            if not ahead:
                self._take_value(key, place, row, time, known, pending)
            elif problem := self._problem(key, time):
                refused[place] = problem
                continue
            else:
                waiting[time] = row
            if len(waiting) < self.horizon:
                steps = counted(self.horizon, "step")
                needs = f"a forecast waits for {listed(schema.known)} of the next {steps}"
                note(f"{needs}, in rows with the target empty.", source, "waiting for rows ahead")
            elif not ahead or time <= sorted(waiting)[self.horizon - 1]:
                pending.due[key] = place, row
        yield from flush()

    def _waiting_of(self, key: Key, source: str) -> dict[Any, Row]:
        waiting = self.waiting.setdefault(key, {})
        self.waiting.move_to_end(key)
        if len(self.waiting) > self.histories.max_ids and self.waiting.popitem(last=False)[1]:
            ids = counted(self.histories.max_ids, "id")
            note(f"past {ids}, the least recently seen lose their rows ahead. Raise --max-ids.", source)
        return waiting

    def _problem(self, key: Key, time: Any) -> str | None:
        track, waiting = self.histories.tracks.get(key), self.waiting[key]
        if track and time <= track.time:
            return "the target is empty, so this is a row ahead, but its time is not after the last value's."
        if time not in waiting and len(waiting) >= self.horizon + MAX_AHEAD:
            return f"{len(waiting):,} rows ahead are waiting already, which is the limit."
        return None

    def _take_value(
        self, key: Key, place: int, row: Row, time: Any, known: list[int], pending: Pending
    ) -> None:
        """A row ahead that is passed over becomes a step with no value, as it is in a file."""
        waiting = self.waiting[key]
        # A mistyped year must not use up the rows ahead.
        for passed in sorted(one for one in waiting if time - self.far <= one < time):
            pending.rows.append(waiting.pop(passed))
            pending.places.append(None)
        if planned := waiting.pop(time, None):
            row = tuple(planned[at] if at in known and cell is None else cell for at, cell in enumerate(row))
        pending.rows.append(row)
        pending.places.append(place)
        pending.latest[key] = max(time, pending.latest.get(key, time))

    def _extend_histories(
        self, pending: Pending, frame: pl.DataFrame, source: str, refused: dict[int, str]
    ) -> None:
        bad: dict[int, str] = {}
        for _ in self.histories.prepend(frame, source, bad) if pending.rows else ():
            pass  # only an id's last row can be an origin
        refused |= {place: bad[at] for at in bad if (place := pending.places[at]) is not None}

    def _is_ready(self, key: Key) -> bool:
        track, waiting = self.histories.tracks.get(key), self.waiting.get(key, {})
        for passed in [time for time in waiting if track and time <= track.time]:
            del waiting[passed]
        return track is not None and len(waiting) >= self.horizon

    def _predict(
        self,
        due: list[tuple[Key, tuple[int, Row]]],
        as_frame: Callable[[list[Row]], pl.DataFrame],
        predict: Predict,
        source: str,
        refused: dict[int, str],
    ) -> Iterator[pl.DataFrame]:
        """Halves a failing batch, so that one id's rows ahead stop no other's forecast."""
        if not due:
            return
        ahead = [row for key, _ in due for _, row in sorted(self.waiting[key].items())[: self.horizon]]
        samples = as_frame([row for _, (_, row) in due])
        try:
            yield predict(self.histories.latest([key for key, _ in due], samples, as_frame(ahead), source))
        except UserError as error:
            if len(due) == 1:
                refused[due[0][1][0]] = error.problem
                return
            for half in (due[: len(due) // 2], due[len(due) // 2 :]):
                yield from self._predict(half, as_frame, predict, source, refused)
