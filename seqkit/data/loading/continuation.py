"""A file of new rows, joined to the history that a run keeps."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from seqkit.data.rows import BEGAN, POSITION, Rows, clean, sort_rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.data.time.frequency import positions
from seqkit.data.time.horizon import steps_between
from seqkit.data.time.zones import zone_of
from seqkit.errors import counted
from seqkit.formats.table import Table
from seqkit.notes import collect_notes, note


def continued(
    new: pl.DataFrame, source: str, histories: Iterable[pl.DataFrame], schema: Schema
) -> pl.DataFrame:
    """Returns the cleaned rows `new`, and after them the kept rows of each series that they continue.

    `histories` are tried in turn, for as long as the file begins too late to follow them.
    """
    if not (schema.time and schema.spacing):
        return new
    time, file = schema.time.name, _sorted(new, schema, source)
    match = None
    for history in histories:
        kept = _up_to_last_values(history, schema)
        if bool(zone_of(kept.frame[time])) != bool(zone_of(new[time])):
            return new
        match = _Match(file, kept, schema)
        if match.follows.any() or not match.later.any():
            break
    if match is None:
        return new
    if not match.follows.any():
        match.note_read_alone()
        return new
    wanted = np.isin(np.arange(len(kept.lengths)), match.kept_series[match.follows])
    lacking = ~np.isin(np.arange(len(kept.lengths)), match.kept_series)
    whose = f" of {counted(int(wanted.sum()), 'series', 'series')}" if schema.id else ""
    note(f"these rows continue the history{whose} that the run keeps.", source)
    match.note_read_alone()
    if schema.gaps == "zero" and match.file_follows and not schema.known:  # no row is then a row with 0
        wanted |= lacking
    elif lacking.any():
        absent = kept.describe_series(schema.id, lacking)
        note(f"the run keeps {absent} that the file lacks, and that this forecast leaves out.", source)
    earlier = kept.frame.filter(wanted[kept.sequence]).drop(POSITION)
    return pl.concat([new.cast({time: earlier[time].dtype}), earlier], how="diagonal_relaxed")


class _Match:
    """How each series of a file stands to the kept series of the same id."""

    def __init__(self, file: Rows, kept: Rows, schema: Schema) -> None:
        assert schema.time
        self.file, self.schema, time = file, schema, schema.time.name
        names, index = _names(file, schema), {name: at for at, name in enumerate(_names(kept, schema))}
        self.kept_series = np.array([index.get(name, -1) for name in names])
        self.known = self.kept_series >= 0
        begins = file.frame[time].filter(file.first).cast(kept.frame[time].dtype)
        kept_begins, all_ends = (kept.frame[time].filter(edge) for edge in (kept.first, kept.last))
        self.ends = all_ends[self.kept_series]
        self.later = self.known & (begins > self.ends).to_numpy()
        self.misses_history = self.known & (begins > kept_begins[self.kept_series]).to_numpy()
        # In a file that follows the run's last time, a series may have missed a few steps.
        last = int(positions(all_ends).argmax())
        present = all_ends.new_from_index(last, len(begins))
        after_present = (begins > present).to_numpy() & (steps_between(schema, names, present, begins) <= 1)
        self.file_follows = bool(after_present.any() and (self.later == self.known).all())
        direct = steps_between(schema, names, self.ends, begins) <= 1
        self.follows = self.later & (direct | self.file_follows)

    def note_read_alone(self) -> None:
        """Says nothing of a series whose rows in the file begin as early as the kept ones."""
        self._note(
            self.misses_history & ~self.later, "overlap", "Give only later rows, or the whole history."
        )
        self._note(self.later & ~self.follows, "do not directly follow", "Give all rows since then.")
        if self.follows.any() and not self.known.all():
            new = self.file.describe_series(self.schema.id, ~self.known)
            note(f"the run keeps no history of {new}.", self.file.source)

    def _note(self, series: Array, relation: str, advice: str) -> None:
        if series.any():
            whose = f" of {self.file.describe_series(self.schema.id, series)}" if self.schema.id else ""
            note(
                f"the rows{whose} are read alone, since they {relation} the history that the run keeps, "
                f"which ends at {self.ends.filter(series).max()!s}. {advice}",
                self.file.source,
            )


def _names(rows: Rows, schema: Schema) -> pl.Series:
    return rows.names(schema.id) if schema.id else pl.Series([""])


def _sorted(frame: pl.DataFrame, schema: Schema, source: str = "") -> Rows:
    with collect_notes():  # the rows are sorted again once they are joined
        return sort_rows(frame, schema, source)


def _up_to_last_values(kept: pl.DataFrame, schema: Schema) -> Rows:
    """Drops the closing rows, since the file speaks for all times after the last value."""
    with collect_notes():
        frame = clean(Table(kept, "The recipe's data"), schema, with_targets=False)
    rows = _sorted(frame.with_columns(kept.select(pl.selectors.matches(f"^{BEGAN}$"))), schema)
    has_target = rows.has_target(schema)
    seen = np.cumsum(has_target)
    return rows.where(seen - has_target < seen[rows.last][rows.sequence])
