"""Inferring which columns are the time, and which others are clocks too. Recipes and `init` share this."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from seqkit.data.spans import Array
from seqkit.data.time import date_formats, multi_column, unix_time
from seqkit.data.time.parse import compact_spelling, holds_dates
from seqkit.errors import listed, quoted

SAMPLE = 20_000  # rows
MIN_SHARE = 0.8  # of the rows, which leaves room for a few repeats, gaps and late arrivals
MIN_STEPS = 5  # fewer can be even by chance
MAX_JITTER = 0.2  # of the median step

# A name is split into words. Made of these alone, it is a clock's; "engine_time" may be a measurement's.
_CLOCK_WORD = re.compile(
    r"(unix|epoch|date|up)?time(stamp|step)?s?|stamp|t|ts|date|unix|epoch|elapsed|clock|millis|micros|nanos"
    r"|year|zeit(stempel)?|datum|jahr|fecha|tiempo|temps|时间|日期"
)
# These count time only where their steps are even: a pedometer counts steps too.
_COUNTER_WORD = re.compile(r"step|cycle|frame|period|tick|dt|ms|(day|week|month|hour|minute|sec|second)s?")
_STAMP_WORD = re.compile(r"(unix|date)?time(stamp)?|stamp|ts|epoch|unix|utc|at|created|updated")
# However like a Unix time their values are, these measure something.
_AMOUNT_WORD = re.compile(r"total|cumulative|(odo)?meter|bytes|octets|[kmg]?wh|energy|population|balance")
_FILLER = re.compile(r"[nuµ]?s|[hd]|min|(milli|micro|nano)sec(ond)?s?|utc|local|in|since|start|index|idx|no")
_NUMBERED = re.compile(r"\d")  # t1 and day_2 are the steps of a wide table
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")


@dataclass(frozen=True)
class Clocks:
    time: list[str] = field(default_factory=list)  # what orders the rows
    others: list[str] = field(default_factory=list)  # further dates and clocks, which measure nothing
    calendar: list[str] = field(default_factory=list)  # such as the month: a fair input, but no target
    finer: list[str] = field(default_factory=list)  # of the others, those that tell repeated times apart
    doubt: str | None = None  # why the file does not settle `time`


def find_clocks(
    frame: pl.DataFrame, ids: Sequence[str], taken: Sequence[str] = (), time: list[str] | None = None
) -> Clocks:
    """`taken` are columns that have another role, and `time` is the recipe's, if it has that key."""
    sample, owners = _sample(frame, ids)
    free = sample.drop(*ids, *taken, *(time or []))
    dates = [column.name for column in free if _holds_dates(column)]
    courses = {c.name: _Course.of(c, owners) for c in free if c.name in dates or _may_be_clock(c)}
    measurable = bool(taken) or free.width - len(dates) > 1  # a table has something to measure
    numbers = [name for name in courses if measurable and name not in dates]
    numbers = [name for name in numbers if courses[name].is_clock(bool(time or dates))]
    doubt, inferred = None, time is None
    if time is None:
        options = [multi_column.completed(free, name, owners) for name in _best_first(dates, courses)]
        options += [
            multi_column.from_year(free, owners),
            *([name] for name in numbers if courses[name].orders),
        ]
        time = _finest(list(filter(None, options)), free, owners)
        doubt = _doubt(time, dates, courses) or (None if time else _unread_dates(free))
    free = free.drop(time, strict=False)
    if len(time) == 1 and measurable:
        numbers += _ticking_with(sample[time[0]], free, owners)
    fields = {column.name: multi_column.calendar_field(column) for column in free if time}
    others = [name for name in free.columns if name in (*dates, *numbers) or fields.get(name) == "year"]
    calendar = [name for name, unit in fields.items() if unit and name not in others]
    coarse = inferred and time and not _seldom_repeats(sample[time], owners)
    finer = [name for name in others if coarse and _seldom_repeats(sample[[*time, name]], owners)]
    return Clocks(time, others, calendar, finer, doubt)


def likely_time(frame: pl.DataFrame, taken: Sequence[str]) -> list[str]:
    """A first guess, by which to find the ids that `find_clocks` needs."""
    clocks = find_clocks(frame, [], taken)
    named = [c.name for c in frame.drop(taken) if c.dtype.is_numeric() and _is_clock_name(c.name)]
    return clocks.time or clocks.others[:1] or named[:1]


@dataclass(frozen=True)
class _Course:
    """How a column moves from row to row, within each sequence."""

    column: pl.Series
    values: Array  # sequence after sequence
    within: Array  # whether each row after the first continues a sequence

    @classmethod
    def of(cls, column: pl.Series, owners: pl.Series) -> "_Course":
        rows = pl.DataFrame({"owner": owners, "value": _as_numbers(column)}).drop_nulls()
        owner, values = rows.sort("owner", maintain_order=True).get_columns()
        return cls(column, values.to_numpy(), (owner[1:] == owner[:-1]).to_numpy())

    @property
    def steps(self) -> Array:
        return np.asarray(np.diff(self.values)[self.within])

    @property
    def falls(self) -> bool:
        return bool((self.steps < 0).sum() > (self.steps > 0).sum())

    @property
    def one_way(self) -> bool:
        moves = self.steps[self.steps != 0]
        return _most((moves < 0) == self.falls)

    @property
    def sorted_steps(self) -> Array:
        return np.asarray(np.diff(self.values[self._order(self.values)])[self.within])

    @property
    def is_sorted(self) -> bool:
        """Either way round, nearly. Sorting by a clock that starts again would shuffle the recordings."""
        order = self._order(-self.values if self.falls else self.values)
        return bool(self.steps.any()) and _most(np.diff(order)[self.within] == 1)

    @property
    def unit(self) -> unix_time.Unit | None:
        words = _words(self.column.name)
        amount = any(map(_AMOUNT_WORD.fullmatch, words)) and not any(map(_STAMP_WORD.fullmatch, words))
        if amount or not self.column.dtype.is_numeric():
            return None
        return unix_time.unit_of(pl.Series(self.values))

    def is_clock(self, beside_dates: bool) -> bool:
        """The less that its name says, the more its values must."""
        name, words = self.column.name, _words(self.column.name)
        if not self.column.dtype.is_numeric():  # a time of day
            return _is_clock_name(name) or _even(self.steps[self.steps != 0], MAX_JITTER)
        hinted = any(map(_is_time_word, words))
        if self.unit and (_is_clock_name(name) or any(map(_STAMP_WORD.fullmatch, words))):
            return True
        if self.unit:  # a meter can stand at 1.7 billion too, but seldom advances evenly
            if beside_dates and self.unit == "s" and not hinted:
                return False  # unless it ticks with them, which is tested apart
            likely = hinted or not (beside_dates or self.unit == "s")
            return _even(self.sorted_steps, MAX_JITTER if likely else 0)
        if not _is_clock_name(name):
            steady = _even(self.steps, MAX_JITTER / 4) and self.is_sorted
            return hinted and steady and not self.falls and not _NUMBERED.search(name)
        if name != "T" and any(map(_CLOCK_WORD.fullmatch, words)):  # T is a temperature
            return self.one_way or _even(self.sorted_steps, MAX_JITTER)
        return (_even(self.steps, MAX_JITTER) and self.is_sorted) or _even(self.sorted_steps, 0)

    def ticks_with(self, time: "_Course") -> bool:
        """Whether it is that clock, from another start or in another unit. A plain count is not."""
        if len(self.steps) != len(time.steps) or not (time.unit or not time.column.dtype.is_numeric()):
            return False
        moved = time.steps != 0
        rates = self.steps[moved] / time.steps[moved]
        if not _even(rates, 0.01) or np.median(rates) < 0 or np.median(np.abs(self.steps)) == 1:
            return False
        thousands = np.log10(np.median(rates)) / 3
        return bool(abs(thousands - round(thousands)) < 1e-3)

    @property
    def orders(self) -> bool:
        """Whether the rows can be sorted by this clock."""
        if not self.column.dtype.is_numeric():
            return False
        if self.unit:
            return bool(self.steps.any())
        if not self.one_way:
            return _even(self.sorted_steps, MAX_JITTER)
        return self.is_sorted and (self.falls or bool((self.steps != 0).mean() > 0.5))

    def _order(self, values: Array) -> Array:
        return np.lexsort((values, np.append(0, np.cumsum(~self.within))[: len(values)]))


def _sample(frame: pl.DataFrame, ids: Sequence[str]) -> tuple[pl.DataFrame, pl.Series]:
    """Rows that follow each other in their sequences, and a number for each row's sequence."""
    sample = frame.head(SAMPLE)
    if not ids:
        return sample, pl.zeros(sample.height, pl.UInt64, eager=True)
    if frame.height > SAMPLE and sample.select(ids).n_unique() > SAMPLE / 10:  # sorted by time, not by id
        first = sample.select(ids).head(SAMPLE // 10)
        sample = frame.join(first, on=ids, how="semi", maintain_order="left").head(SAMPLE)
    return sample, sample.select(ids).hash_rows()


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _is_time_word(word: str) -> bool:
    return bool(_CLOCK_WORD.fullmatch(word) or _COUNTER_WORD.fullmatch(word))


def _is_clock_name(name: str) -> bool:
    words = [word for word in _words(name) if not _FILLER.fullmatch(word)]
    return bool(words) and all(map(_is_time_word, words)) and not _NUMBERED.search(name)


def _holds_dates(column: pl.Series) -> bool:
    """20240131 could be a code, but for its name or its order."""
    if column.dtype.is_integer() and column.count() and (column.drop_nulls()[0] >= 190_001):
        named = any(map(_is_time_word, _words(column.name)))
        spelling = compact_spelling(column) if named or column.is_sorted() else None
        return spelling is not None and (named or spelling == "%Y%m%d")
    return holds_dates(column)


def _may_be_clock(column: pl.Series) -> bool:
    """A cheap test, since a table may have thousands of columns."""
    if not column.dtype.is_numeric():
        return multi_column.holds_times_of_day(column)
    return any(map(_is_time_word, _words(column.name))) or unix_time.unit_of(column) is not None


def _starts_one_way(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    steps = np.diff(column.head(MIN_STEPS).to_numpy().astype(np.float64))
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _as_numbers(column: pl.Series) -> pl.Series:
    """In the order of time, and null where a cell is not read."""
    if column.dtype.is_integer():
        return column.cast(pl.Int64, strict=False)
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype.is_temporal():
        return column.to_physical().cast(pl.Int64)
    text = column.cast(pl.String)
    if multi_column.holds_times_of_day(column):
        text = "2000-01-01 " + text
    readings = (
        date_formats.read(text, spelling) for spelling in date_formats.candidates(text) or ["%Y-%m-%d"]
    )
    return min(readings, key=pl.Series.null_count).to_physical().cast(pl.Int64)


def _most(holds: Array) -> bool:
    return bool(len(holds) and holds.mean() >= MIN_SHARE - 1e-9)


def _even(steps: Array, jitter: float) -> bool:
    usual = np.median(steps) if len(steps) >= MIN_STEPS else 0
    return bool(usual) and _most(np.abs(steps - usual) <= (jitter + 1e-4) * abs(usual))


def _seldom_repeats(time: pl.DataFrame, owners: pl.Series) -> bool:
    return multi_column.distinct(time, owners) >= MIN_SHARE * time.height


def _finest(options: list[list[str]], frame: pl.DataFrame, owners: pl.Series) -> list[str]:
    """A date beside a timestamp only says which day it is."""
    return min(options, key=lambda time: not _seldom_repeats(frame[time], owners), default=[])


def _ticking_with(time: pl.Series, frame: pl.DataFrame, owners: pl.Series) -> list[str]:
    moving = [column for column in frame if _starts_one_way(column)]
    if not moving or time.dtype.is_nested():
        return []
    course = _Course.of(time, owners)
    return [column.name for column in moving if _Course.of(column, owners).ticks_with(course)]


def _best_first(dates: list[str], courses: dict[str, _Course]) -> list[str]:
    """A date of birth stands still, and a date of closing may be empty."""
    return sorted(dates, key=lambda name: _faults(courses[name]))


def _faults(course: _Course) -> tuple[bool, bool, bool]:
    return not course.steps.any(), course.column.has_nulls(), not course.is_sorted


def _doubt(time: list[str], dates: list[str], courses: dict[str, _Course]) -> str | None:
    if len(time) == 1 and time[0] in dates and not (chosen := courses[time[0]]).is_sorted:
        rivals = [name for name in dates if _faults(courses[name]) == _faults(chosen)]
        agree = all(np.array_equal(np.sign(courses[name].steps), np.sign(chosen.steps)) for name in rivals)
        if len(rivals) > 1 and not (agree and chosen.steps.any()):
            return f"has dates in {listed(rivals)}. Name the column that orders the rows."
    for name, course in courses.items() if not time else ():
        if course.unit and course.is_sorted:
            return (
                f"has {quoted(name)}, which can be a Unix time or a running total. "
                f"Set `time: {name}` for the first, or `time: []` for the second."
            )
        if (
            not course.column.dtype.is_numeric()
            and course.falls
            and course.one_way
            and course.is_clock(False)
        ):
            return (
                f"has times of day with no date in {quoted(name)}, which run backwards. "
                "Add a column of dates, or set `time: []` to keep the file's order."
            )
    return None


def _unread_dates(frame: pl.DataFrame) -> str | None:
    """Dates in an unknown spelling cannot order the rows, but their years may be seen to fall."""
    for column in frame.select(pl.col(pl.String)):
        years = date_formats.sample(column).str.extract(r"(?:^|\D)((?:19|20)\d\d)(?:\D|$)")
        falls = not years.has_nulls() and years.n_unique() > 1 and years.is_sorted(descending=True)
        if falls and column.n_unique() >= MIN_SHARE * len(column):
            return (
                f"seems to run newest first, by dates in {quoted(column.name)} that cannot be read. Name it "
                "here and set data.date_format, or put the oldest row first, or set `time: []`."
            )
    return None
