"""What a stream remembers of each id, so that its new rows are answered as in a file of all its rows."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from math import prod
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.rows import PART, POSITION, TEST, Past, Rows
from seqkit.data.schema import Schema
from seqkit.data.sorting import as_numbers
from seqkit.data.spans import Array
from seqkit.data.time.resample import on_recent_grid, same_step
from seqkit.data.time.zones import second_pass
from seqkit.errors import counted
from seqkit.notes import note
from seqkit.streaming.time_checks import TimeChecks, Timeline

MAX_REPEATS = 1000  # rows of a series with one time, which are all kept to be averaged


@dataclass(slots=True, eq=False)
class Track(Timeline):
    """One id. Its oldest kept row is filled from those that were let go, and is in no window."""

    numbers: Array  # (kept rows, numeric columns and the time)
    words: Array  # (kept rows, other columns)
    state: Array  # the network's, flat
    lowest: Array
    forgotten: int = 0
    slot: int | None = None
    repeats: int = 1  # rows at its last time, where those are averaged


@dataclass
class Round:
    """Rows that can be answered together."""

    rows: list[int] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    tracks: dict[Track, int] = field(default_factory=dict)  # each one's number among the owners


class Histories:
    def __init__(self, schema: Schema, reach: int, states: list[list[int]] | None, max_ids: int) -> None:
        """An answer reads `reach` earlier rows, and a state of these shapes if there is one."""
        self.schema, self.reach, self.states, self.max_ids = schema, reach, states, max_ids
        self.time = schema.time.name if schema.time else None
        self.on_grid = schema.task_layout.on_grid
        read = schema.past_targets | schema.inputs
        read = {name: kind for name, kind in read.items() if name not in (*schema.id, self.time)}
        self.numbers = [name for name, kind in read.items() if kind == "number"]
        self.words = [name for name in read if name not in self.numbers]
        self.tracks: OrderedDict[Any, Track] = OrderedDict()  # the least recently seen first
        self.checks = TimeChecks(schema) if schema.time and schema.spacing else None
        self.blank = Track(
            np.empty((0, len(self.numbers) + bool(self.time))),
            np.empty((0, len(self.words)), object),
            np.zeros(sum(map(prod, states or [])), np.float32),
            np.full(len(schema.targets), np.inf),
        )

    def continued(self, frame: pl.DataFrame, source: str, refused: dict[int, str]) -> Iterator[Rows]:
        """Clean rows behind their histories. Each is to be answered before the next is taken.

        `refused` is told why, for each row that cannot follow its id's last.
        """
        for taken in self._rounds(frame, source, refused):
            tracks = list(taken.tracks)
            state = np.array([track.state for track in tracks])
            raw, numbers, words = self._joined(frame, taken, source)
            new = np.argsort(raw.frame[POSITION].to_numpy())[-len(taken.rows) :]
            rows, asked = raw, new
            if self.on_grid and self.time:
                rows, steps = on_recent_grid(raw, self.schema, self.reach)
                asked = steps[new]
            forgotten = np.array([track.forgotten for track in tracks])
            lowest = np.array([track.lowest for track in tracks]) if self.schema.past_targets else None
            yield replace(rows, past=Past(asked, forgotten, lowest, self._parts(state)))
            self._keep(tracks, state, rows, raw, numbers, words)

    def _rounds(self, frame: pl.DataFrame, source: str, refused: dict[int, str]) -> Iterator[Round]:
        """Row by row, so that what is refused or forgotten does not depend on how rows arrive."""
        schema, tracks, taken, count = self.schema, self.tracks, Round(), frame.height
        ids = zip(*(frame[name].to_list() for name in schema.id), strict=True) if schema.id else repeat(())
        times, slots = self._times(frame[self.time]) if self.time else ([None] * count, [None] * count)
        checks, dtype, empty = (
            self.checks,
            frame[self.time].dtype if self.time else pl.Null(),
            [False] * count,
        )
        if schema.past_targets:
            empty = np.all([np.isnan(frame[name].to_numpy()) for name in schema.targets], axis=0).tolist()
        for row, (key, time, slot) in enumerate(zip(ids, times, slots, strict=False)):
            track = tracks.get(key)
            if checks and track:
                if time <= track.time and schema.time and schema.time.zone_stated:
                    later = second_pass(frame[schema.time.name][row : row + 1])
                    frame[row, schema.time.name] = later[0]
                    [time], [slot] = self._times(later)
                if problem := checks.problem(track, time, dtype):
                    refused[row] = problem
                    continue
                if checks.disproves_jump(track, time):
                    note(
                        "a series starts afresh, since its rows go on from before a time that "
                        f"seems mistyped, such as {pl.Series([track.jump[1]]).cast(dtype)[0]}.",
                        source,
                        "mistyped time",
                    )
                    track = None
            if track is None:
                if empty[row]:
                    refused[row] = "the target is empty, and a forecast needs a first value to go on from."
                    continue
                track = tracks[key] = replace(self.blank)
                if len(tracks) > self.max_ids:
                    tracks.popitem(last=False)
                    note(
                        f"past {counted(self.max_ids, 'id')}, the least recently "
                        "seen are forgotten, and start afresh if they return. To keep more, raise --max-ids.",
                        source,
                    )
            elif time is None or (time > track.time and (slot is None or slot != track.slot)):
                track.repeats = 1
            elif problem := self._misfit(frame, row, time, track):
                refused[row], track.doubted = problem, time
                continue
            elif self.on_grid:
                if track in taken.tracks:  # the earlier row's answer must not see this one
                    yield taken
                    taken = Round()
                track.repeats += 1
            if checks:
                checks.accept(track, time)
            track.slot = slot
            tracks.move_to_end(key)
            taken.rows.append(row)
            taken.owners.append(taken.tracks.setdefault(track, len(taken.tracks)))
        if taken.rows:
            yield taken

    def _times(self, times: pl.Series) -> tuple[list[Any], list[Any]]:
        """As numbers, and as slots where a series may have only one time in each."""
        spacing = self.schema.spacing
        even = self.on_grid and spacing and spacing.even
        slots = spacing.slots(times).tolist() if spacing and even else [None] * len(times)
        return as_numbers(times).tolist(), slots

    def _misfit(self, frame: pl.DataFrame, row: int, time: Any, track: Track) -> str | None:
        assert self.time and self.schema.spacing
        if time == track.time:
            return f"more than {MAX_REPEATS:,} rows have this time." if track.repeats >= MAX_REPEATS else None
        this, last = pl.Series([time, track.time]).cast(frame[self.time].dtype)
        before = f"the last time{' of this id' if self.schema.id else ''}, {last}"
        if time < track.time:
            return f"{this} is earlier than {before}. Send rows in order of time."
        return same_step(last, this, self.schema)

    def _joined(self, frame: pl.DataFrame, taken: Round, source: str) -> tuple[Rows, Array, Array]:
        """Each id's kept rows and then its new ones, also as `_arrays`."""
        tracks, rows = taken.tracks, np.array(taken.rows)
        kept = np.repeat(np.arange(len(tracks)), [len(track.numbers) for track in tracks])
        owners = np.concatenate([kept, taken.owners])
        order = np.argsort(owners, kind="stable")
        owners, (numbers, words) = owners[order], self._arrays(frame)
        numbers = np.concatenate([*(track.numbers for track in tracks), numbers[rows]])[order]
        words = np.concatenate([*(track.words for track in tracks), words[rows]])[order]
        one_of = np.empty(len(tracks), np.int64)
        one_of[taken.owners] = rows
        columns = [frame[name][one_of[owners]] for name in self.schema.id]
        columns += [pl.Series(POSITION, order), pl.Series(PART, np.full(len(order), TEST, np.int8))]
        columns += [pl.Series(name, numbers[:, at], nan_to_null=True) for at, name in enumerate(self.numbers)]
        columns += [pl.Series(name, words[:, at].tolist(), pl.String) for at, name in enumerate(self.words)]
        if self.time:
            dtype = frame[self.time].dtype
            times = numbers[:, -1].copy()
            columns.append(pl.Series(self.time, times if dtype.is_float() else times.view("i8")).cast(dtype))
        return Rows(pl.DataFrame(columns), np.append(True, owners[1:] != owners[:-1]), source), numbers, words

    def _arrays(self, frame: pl.DataFrame) -> tuple[Array, Array]:
        """NumPy cuts and joins thousands of small histories far faster than Polars."""
        numbers = np.empty((frame.height, self.blank.numbers.shape[1]))
        words = np.empty((frame.height, len(self.words)), object)
        for array, names in ((numbers, self.numbers), (words, self.words)):
            for at, name in enumerate(names):
                array[:, at] = frame[name].to_numpy()
        if self.time:  # bit for bit, since a float cannot hold every count of nanoseconds
            times = as_numbers(frame[self.time])
            numbers[:, -1] = times if times.dtype.kind == "f" else times.view("f8")
        return numbers, words

    def _parts(self, state: Array) -> list[Array] | None:
        """Views of the flat states, in the graph's shapes."""
        if self.states is None:
            return None
        ends = np.cumsum([prod(shape) for shape in self.states], dtype=int).tolist()
        return [
            state[:, end - prod(shape) : end].reshape(len(state), *shape)
            for shape, end in zip(self.states, ends, strict=True)
        ]

    def _keep(
        self, tracks: list[Track], state: Array, rows: Rows, raw: Rows, raw_numbers: Array, raw_words: Array
    ) -> None:
        numbers, words = (raw_numbers, raw_words) if rows is raw else self._arrays(rows.frame)
        starts = np.flatnonzero(rows.first)
        ends, raw_ends = starts + rows.lengths, np.cumsum(raw.lengths)
        oldest, measured = np.maximum(ends - self.reach - 1, starts), numbers[:, : len(self.numbers)]
        if (missing := np.isnan(measured)).any():
            known = np.where(missing & ~rows.first[:, None], 0, np.arange(len(rows))[:, None])
            measured[oldest] = np.take_along_axis(measured, np.maximum.accumulate(known)[oldest], axis=0)
        bounds = zip(starts.tolist(), oldest.tolist(), ends.tolist(), raw_ends.tolist(), strict=True)
        for track, own, (start, begin, end, raw_end) in zip(tracks, state, bounds, strict=True):
            track.state, track.forgotten = own.copy(), track.forgotten + begin - start
            track.numbers, track.words = numbers[begin:end].copy(), words[begin:end].copy()
            if track.repeats > 1:  # a further row may join the average
                last = slice(raw_end - track.repeats, raw_end)
                track.numbers = np.concatenate([track.numbers[:-1], raw_numbers[last]])
                track.words = np.concatenate([track.words[:-1], raw_words[last]])
            if self.schema.past_targets and begin > start:
                targets = numbers[start:begin, : len(track.lowest)]
                track.lowest = np.fmin(track.lowest, np.fmin.reduce(targets))
