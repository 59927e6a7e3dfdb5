"""Answering rows as they arrive, in batches of whatever is there. Loads no TensorFlow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from seqkit.data import columns
from seqkit.data.dataset import load_rows
from seqkit.data.loading.wide import SERIES
from seqkit.data.missing import without_sentinels
from seqkit.data.rows import clean
from seqkit.data.schema import Schema
from seqkit.data.time.parse import OTHER_DATE_FORMAT
from seqkit.errors import UserError
from seqkit.formats.csv.missing_words import without_missing_words
from seqkit.formats.table import FILE, Table
from seqkit.notes import Note, collecting, holding
from seqkit.runs.folder import RunFolder
from seqkit.streaming.history import Histories
from seqkit.streaming.readers import SOURCE, Delimited, Reader, Row, reader_for, whole_lines
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.protocols import (
    Lookback,
    Streamable,
)
from seqkit.tasks.stateful import check_stateful
from seqkit.workflows.rebuild import recipe_of

STEPS_CHUNK = 4096
EXAMPLES_CHUNK = 256
MAX_NOTES = 100


@dataclass(frozen=True)
class Answered:
    text: str  # in the input's format
    faults: list[UserError]  # of the rows that have no answer
    notes: list[str]  # none of a kind that came before


def stream(
    run: RunFolder, read: Callable[[], bytes], options: PredictOptions, max_ids: int, decimal: str | None
) -> Iterator[Answered]:
    """`read` gives the bytes that have arrived, waits only if there are none, and gives none at the end."""
    stream_predictor = StreamPredictor(run, options, max_ids)
    schema = stream_predictor.schema
    stored = replace(schema.stated_options(), tokens=None)
    encoding = stored.trained.encoding if stored.trained else None
    stored = replace(stored, decimal=decimal, trained=None) if decimal else stored
    reader, skipped, written, said = None, 0, False, set[object]()
    for lines in chain(whole_lines(read, encoding), [[]]):
        if reader is None:
            lines = [line.removeprefix("\ufeff") if isinstance(line, str) else line for line in lines]
            begin = next((at for at, line in enumerate(lines) if str(line).strip()), len(lines))
            skipped, lines = skipped + begin, lines[begin:]
            if not lines:
                continue
            reader = reader_for(lines[0], partial(_columns_read, schema), stored)
            reader.line, reader.keeps_empty_rows = skipped, stream_predictor.histories is None
        with holding() as notes:
            rows, faults = reader.rows(lines, ended=not lines)
        stream_predictor.count_in(rows, faults)
        yield Answered("", faults, _unsaid(notes, said))
        for begin in range(0, len(rows), stream_predictor.chunk_size):
            with holding() as notes:
                answers, faults = stream_predictor.answer(
                    reader, rows[begin : begin + stream_predictor.chunk_size]
                )
            text = "".join(reader.written(one, not (written or at)) for at, one in enumerate(answers))
            written = written or bool(text)
            yield Answered(text, sorted(faults, key=lambda fault: fault.line or 0), _unsaid(notes, said))


class StreamPredictor:
    def __init__(self, run: RunFolder, options: PredictOptions, max_ids: int) -> None:
        self.task, self.predictor, self.options, schema = run.task, run.predictor, options, run.task.schema
        options.refuse_others(self.task.predict_options, self.task.name)
        # Each row is a prompt, where a file's lines would be one text.
        self.schema = schema.model_copy(update={"layout": "examples"}) if schema.running_text else schema
        self.histories, self.chunk_size = None, EXAMPLES_CHUNK
        self.counted, self.lines = 0, list[int]()  # the rows before the newest, and the lines of those
        if self.schema.layout != "steps" or schema.wide:
            return
        try:
            if not isinstance(self.task, Streamable):
                raise UserError(f"{self.task.name} cannot predict row by row. Use seqkit predict.")
            if (lookback := self.task.lookback()) is None:
                with collecting():  # all was noted in training
                    check_stateful(self.task.blueprint(recipe_of(run)), "window" in self.task.data_keys)
                if run.graph.step is None:
                    raise UserError("this run has no graph that carries a state. Train it again.")
                self.predictor = self.task.predictor(run.graph.step)
                lookback = Lookback(0, list(run.graph.step.state_shapes.values()))
        except UserError as error:
            raise replace(error, file=error.file or str(run.path)) from None
        self.histories, self.chunk_size = Histories(schema, *lookback, max_ids), STEPS_CHUNK

    def count_in(self, rows: list[Row], faults: list[UserError]) -> None:
        """Bad rows count too, so that a number that stands in for an id is the row's in the input."""
        self.counted += len(self.lines)
        self.lines = sorted([*(line for line, _ in rows), *(fault.line or 0 for fault in faults)])

    def answer(self, reader: Reader, rows: list[Row]) -> tuple[list[pl.DataFrame], list[UserError]]:
        faults: list[UserError] = []
        if self.histories is None:
            return list(_sifted(lambda some: self._whole(reader, some), rows, faults)), faults
        frames = list(_sifted(lambda some: self._clean(reader, some), rows, faults))
        if not frames:
            return [], faults
        bad, refused = {fault.line for fault in faults}, dict[int, str]()
        rounds = self.histories.continued(pl.concat(frames), SOURCE, refused)
        answers = [
            self.schema.as_written(self.task.predict(self.predictor, taken, self.options)) for taken in rounds
        ]
        lines = [line for line, _ in rows if line not in bad] if refused else []
        return answers, faults + [UserError(problem, SOURCE, lines[row]) for row, problem in refused.items()]

    def _whole(self, reader: Reader, rows: list[Row]) -> pl.DataFrame:
        table, wide = self._table(reader, rows), self.schema.wide
        table = wide.gather(table, with_targets=False) if wide else table
        return self.task.predict(
            self.predictor, load_rows(table, self.schema, with_targets=False), self.options
        )

    def _clean(self, reader: Reader, rows: list[Row]) -> pl.DataFrame:
        frame = clean(self._table(reader, rows), self.schema, with_targets=False)
        return without_sentinels(frame, self.schema, SOURCE)

    def _table(self, reader: Reader, rows: list[Row]) -> Table:
        table, schema = reader.table(rows), self.schema
        if schema.missing_words and isinstance(reader, Delimited):
            table = without_missing_words(
                table, replace(reader.options, decimal=reader.decimal, trained=None)
            )
        for name in schema.id if schema.implied_id or (schema.wide and schema.id == [SERIES]) else ():
            if not columns.find(table, name):
                numbers = self.counted + 1 + np.searchsorted(self.lines, [line for line, _ in rows])
                table = replace(table, frame=table.frame.with_columns(pl.Series(name, numbers).cast(str)))
        return table


def _sifted(
    work: Callable[[list[Row]], pl.DataFrame], rows: list[Row], faults: list[UserError]
) -> Iterator[pl.DataFrame]:
    """Halves a batch that fails, so that a row is bad only if it fails alone, and good only if good alone."""
    try:
        with holding() as notes:
            done = work(rows)
    except UserError as error:
        if len(rows) == 1:
            own = error.file in (None, SOURCE)  # and not a file that the row names
            fault = replace(error, row=None) if own else UserError(str(error))
            faults.append(replace(fault, file=SOURCE, line=rows[0][0]))
            return
    else:
        if len(rows) == 1 or not any(map(_depends_on_neighbours, notes)):
            for held in notes:
                held.emit()
            yield done
            return
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        yield from _sifted(work, half, faults)


def _depends_on_neighbours(held: Note) -> bool:
    """Whether one row's 25/01 may have settled another's 01/02. Dates that begin with the year need none."""
    return held.kind == OTHER_DATE_FORMAT and not str(held.guess).startswith("%Y")


def _columns_read(schema: Schema, names: list[str], named: bool) -> dict[str, str]:
    """What each column that the run reads holds, under the header's names. Refuses one that lacks any."""
    header = Table(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), SOURCE, named=named)
    if wide := schema.wide:
        if named and not wide.named and columns.kind_of(pl.Series(names), "text") == "number":
            raise header.error("this is a row of numbers, and no header.")
        apart, steps = wide.find_columns(header, with_targets=False)
        for name in () if schema.implied_id or wide.id == [SERIES] else set(wide.id) - set(apart.values()):
            columns.require(header, name, "the id")
        read = dict.fromkeys(apart, "id") | dict.fromkeys(steps, "number")
        return read if named else {name: read.get(name, "id") for name in names}  # all keep their places
    ids = [name for name in schema.id if not schema.implied_id or columns.find(header, name)]
    kinds: dict[str, str] = {columns.require(header, name, "the id"): "id" for name in ids}
    if (time := schema.time) and schema.layout == "steps":
        apart_or_joined = [time.name] if columns.find(header, time.name) else time.columns
        parts = time.columns if all(columns.find(header, name) for name in time.columns) else apart_or_joined
        kinds |= {columns.require(header, name, "the time"): "time" for name in parts}
    for name, kind in schema.past_targets.items():
        kinds[columns.require(header, name, "the target, whose past a forecast reads")] = kind
    for name, kind in schema.inputs.items():
        nameless = len(schema.inputs) == len(names) == 1 and names[0] in ("x", "text", FILE)
        found = names[0] if nameless else columns.require(header, name, "an input of the network")
        kinds.setdefault(found, kind)
    return {name: kinds[name] for name in names if name in kinds}


def _unsaid(notes: list[Note], said: set[object]) -> list[str]:
    new = []
    for one in notes:
        if one.topic not in said and len(said) < MAX_NOTES:
            said.add(one.topic)
            new.append(f"{one} This is said only once.")
    return new
