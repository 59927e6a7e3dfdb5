"""Predictions for rows as they arrive, in batches of whatever is there."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from seqkit.data.dataset import load_rows
from seqkit.data.missing import without_sentinels
from seqkit.data.rows import Rows, clean
from seqkit.data.schema import Schema
from seqkit.data.time.parse import OTHER_DATE_FORMAT
from seqkit.errors import UserError
from seqkit.formats.table import Table
from seqkit.notes import Note, holding
from seqkit.streaming.delimited import Delimited
from seqkit.streaming.history import Histories
from seqkit.streaming.readers import SOURCE, JsonLines, Line, Reader, Row, whole_lines

STEPS_CHUNK = 4096
EXAMPLES_CHUNK = 256
MAX_NOTES = 100
_JSON = re.compile(r'\s*(\{|\[\s*[\[{"]|\[\s*$)')


@dataclass(frozen=True)
class Batch:
    text: str  # the predictions, in the input's format
    faults: list[UserError]  # of the rows that have none
    notes: list[str]  # none that repeats an earlier one


class StreamPredictor:
    def __init__(
        self, schema: Schema, predict: Callable[[Rows], pl.DataFrame], histories: Histories | None
    ) -> None:
        """With no `histories`, each row is a whole example."""
        self.schema, self.predict, self.histories = schema, predict, histories
        self.topics: set[object] = set()  # of the notes so far

    def batches(self, read: Callable[[], bytes], decimal: str | None) -> Iterator[Batch]:
        size, written = STEPS_CHUNK if self.histories else EXAMPLES_CHUNK, False
        for reader, lines in _with_reader(read, self.schema, decimal):
            with holding() as notes:
                rows, faults = reader.rows(lines)
            yield Batch("", faults, self._new(notes))
            for begin in range(0, len(rows), size):
                with holding() as notes:
                    frames, faults = self._predictions(reader, rows[begin : begin + size])
                text = "".join(reader.written(one, not (written or at)) for at, one in enumerate(frames))
                written = written or bool(text)
                yield Batch(text, sorted(faults, key=lambda fault: fault.line or 0), self._new(notes))

    def _predictions(self, reader: Reader, rows: list[Row]) -> tuple[list[pl.DataFrame], list[UserError]]:
        faults: list[UserError] = []
        work = self._clean if self.histories else self._predict_examples
        frames = list(_sifted(lambda some: work(reader.table(some)), rows, faults))
        if not (self.histories and frames):
            return frames, faults
        bad, refused = {fault.line for fault in faults}, dict[int, str]()
        rounds = self.histories.continued(pl.concat(frames), SOURCE, refused)
        frames = [self.schema.as_written(self.predict(taken)) for taken in rounds]
        lines = [line for line, _ in rows if line not in bad] if refused else []
        return frames, faults + [UserError(problem, SOURCE, lines[row]) for row, problem in refused.items()]

    def _predict_examples(self, table: Table) -> pl.DataFrame:
        table = self.schema.wide.gather(table, with_targets=False) if self.schema.wide else table
        return self.predict(load_rows(table, self.schema, with_targets=False))

    def _clean(self, table: Table) -> pl.DataFrame:
        return without_sentinels(clean(table, self.schema, with_targets=False), self.schema, SOURCE)

    def _new(self, notes: list[Note]) -> list[str]:
        new = []
        for one in notes:
            if one.topic not in self.topics and len(self.topics) < MAX_NOTES:
                self.topics.add(one.topic)
                new.append(f"{one} This is said only once.")
        return new


def _with_reader(
    read: Callable[[], bytes], schema: Schema, decimal: str | None
) -> Iterator[tuple[Reader, list[Line]]]:
    """The lines from the first that is not blank, which shows their format. The last list is empty."""
    arriving, skipped = chain(whole_lines(read, schema.dialect.encoding), [[]]), 0
    for lines in arriving:
        lines = [line.removeprefix("\ufeff") if isinstance(line, str) else line for line in lines]
        begin = next((at for at, line in enumerate(lines) if str(line).strip()), len(lines))
        skipped += begin
        if lines := lines[begin:]:
            if isinstance(first := lines[0], UserError):
                raise replace(first, file=SOURCE)
            reader = JsonLines(schema, skipped) if _JSON.match(first) else Delimited(schema, skipped, decimal)
            yield from ((reader, some) for some in chain([lines], arriving))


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
