"""Which task a file is likely meant for, and the data keys that it needs."""

from dataclasses import dataclass, field

import polars as pl

from seqkit.data import column_patterns, columns
from seqkit.data.layouts.base import TaskLayout
from seqkit.data.layouts.labelled import LabelledExamples
from seqkit.data.time.frequency import Spacing
from seqkit.data.time.infer_time import Clocks
from seqkit.data.time.parse import holds_dates
from seqkit.data.time.table_frequency import grid_with_holes, is_dated, spacing_of
from seqkit.errors import UserError, listed, quoted
from seqkit.formats.table import Table
from seqkit.tasks.base import Task
from seqkit.tasks.classification.task import Classification
from seqkit.tasks.forecasting.task import Forecasting
from seqkit.tasks.generation.task import TextGeneration
from seqkit.tasks.regression.task import Regression
from seqkit.tasks.tagging.task import Tagging
from seqkit.tasks.transcription.task import Transcription
from seqkit.tasks.translation.task import Translation

LONGEST_ITEM = 30  # characters in a typical line of a list, as opposed to a line of running text
HORIZONS_IN_A_SERIES = 8  # leaves a whole horizon for the validation part and one for the test
USUAL_WINDOW = 16

Value = str | int | list[str]


@dataclass(frozen=True)
class Hints:
    """What the user said."""

    task: type[Task] | None = None
    target: str | None = None
    horizon: int | None = None

    @property
    def needs(self) -> TaskLayout:
        """Guesses go by these, so that a new task needs no word here."""
        return self.task.needs if self.task else LabelledExamples(target=None)


@dataclass
class Guess:
    task: type[Task]
    reason: str
    data: dict[str, tuple[Value, str]] = field(default_factory=dict)  # each key's value and meaning

    def add(self, key: str, value: Value | None, meaning: str) -> None:
        if value:
            self.data[key] = (value[0] if isinstance(value, list) and len(value) == 1 else value, meaning)


def guess(table: Table, hints: Hints) -> Guess:
    if table.frame.is_empty():
        raise table.error("there are no rows.")
    target = columns.require(table, hints.target, "--target") if hints.target else table.label
    task = hints.task or (Forecasting if hints.horizon else None)
    if table.numbering and (not task or task.needs.default_tokens):
        found = Guess(task or Tagging, "each word has a tag")
        found.add("target", target, "what to predict")
        return found
    if table.prose and task and not task.needs.plain_text:
        raise table.error(
            f"this is plain text with no columns, which suits only --task {TextGeneration.name}."
        )
    found = _text(table, task) if table.prose else _from_table(table, Hints(task, target, hints.horizon))
    for option, value in (("target", hints.target), ("horizon", hints.horizon)):
        if value and option not in found.data:
            raise table.error(
                f"{found.task.name} has no {option}. Leave out --{option}, or give another --task."
            )
    return found


def _text(table: Table, task: type[Task] | None) -> Guess:
    lines = table.frame["text"].str.strip_chars()
    lengths = lines.str.len_chars().to_numpy()
    listing = (lengths > 0).sum() > max(column_patterns.NEARLY_ALL * (len(lines) - 1), 1)
    found = Guess(task or TextGeneration, "the file is plain text")
    if listing and lengths.mean() <= LONGEST_ITEM:
        found.add("layout", "lines", "each line is an example; `steps` reads running text")
    else:
        found.add("layout", "steps", "running text; `lines` makes each line an example")
    return found


def _from_table(table: Table, hints: Hints) -> Guess:
    frame = table.frame
    split = column_patterns.split_column(frame.drop(hints.target or []))
    counters = [c.name for c in frame if c.name != hints.target and columns.is_row_number(c)]
    frame = frame.drop(split or [])
    free = frame.drop(hints.target or [])
    wide = column_patterns.wide_columns(free)
    ids, clocks = column_patterns.ids_and_clocks(frame, [hints.target] if hints.target else [])
    time = clocks.time
    frame = frame.drop([name for name in counters if name not in time and frame.width > 1])
    keys = _further_ids(frame, ids, time, hints)
    sequence = column_patterns.sequence_column(
        frame.drop(hints.target or []).drop(*keys, *time, *clocks.others)
    )
    whole = sequence and (frame[sequence].dtype.is_nested() or column_patterns.is_varied(frame[sequence]))

    texts = [
        column.name
        for column in frame
        if column_patterns.is_words(column) and column_patterns.is_varied(column)
    ]
    paired = frame.width == len(texts) == 2 and not any(map(column_patterns.named_as_id, texts))
    media = [column.name for column in frame if columns.kind_of(column, "text") in columns.MEDIA]
    if media and not hints.needs.plain_text:
        found = _from_media(table, frame, media[0], hints)
    elif hints.needs.optional_targets:
        found = _anomalies(ids, time, hints)
    elif hints.needs.target == "text" or (paired and not hints.task):
        found = _writing(table, frame, hints)
    elif wide and not time and not ids:
        found = _wide(table, frame, wide, hints)
    elif (
        sequence
        and not hints.needs.predicts_each_row
        and (whole or not (time or ids) or hints.needs.plain_text)
    ):
        found = _examples(table, frame, sequence, hints)
    else:
        found = _steps(table, frame, ids, clocks, hints)
    found.add("split", split, "says which rows are for training and which are held out")
    return found


def _further_ids(frame: pl.DataFrame, ids: list[str], time: list[str], hints: Hints) -> list[str]:
    """In a log of events, columns such as `event_id` and `session_id`, from which nothing can be learned."""
    others = [name for name in frame.columns if name not in (*ids, *time, hints.target)]
    named = [name for name in others if ids and time and column_patterns.named_as_id(name)]
    return [
        n
        for n in named
        if not frame[n].dtype.is_nested() and frame[n].n_unique() > column_patterns.MAX_CLASSES
    ]


def _anomalies(ids: list[str], time: list[str], hints: Hints) -> Guess:
    assert hints.task
    found = Guess(hints.task, "the rows are a series to watch")
    found.add("target", hints.target, "known anomalies, only to score by")
    found.add("id", ids, "tells the series apart")
    found.add("time", time, "orders the rows")
    return found


def _writing(table: Table, frame: pl.DataFrame, hints: Hints) -> Guess:
    """Of two columns, the first is read and the second is written."""
    target = hints.target or _only(table, frame.columns[1:], frame.columns)
    found = Guess(hints.task or Translation, "each row has a text to write")
    found.add("target", target, "what to write")
    found.add(
        "inputs", column_patterns.sequence_column(frame.drop(target)), "the sequence that the network reads"
    )
    return found


def _from_media(table: Table, frame: pl.DataFrame, files: str, hints: Hints) -> Guess:
    others = [name for name in frame.columns if name != files and frame[name].count()]
    target = hints.target or _only(table, column_patterns.named_as_labels(others) or others, [])
    written = column_patterns.is_words(frame[target]) and not column_patterns.has_classes(frame[target])
    if hints.needs.target == "text" if hints.task else written:
        described = frame[files].n_unique() < frame.height or columns.kind_of(frame[files], "text") == "video"
        found = Guess(hints.task or (Translation if described else Transcription), "each file has a text")
        found.reason += "" if hints.task or described else "; for captions, use translation"
        found.add("target", target, "what to write")
    else:
        found = _predicting(table, target, hints, "each file")
    found.add("inputs", files, "the files that the network reads")
    return found


def _examples(table: Table, frame: pl.DataFrame, sequence: str, hints: Hints) -> Guess:
    """A row holds a whole sequence."""
    others = [name for name in frame.columns if name != sequence]
    if hints.needs.plain_text or not (others or hints.task or frame[sequence].dtype.is_nested()):
        found = Guess(hints.task or TextGeneration, "there is text, and nothing to predict from it")
        found.add("inputs", sequence, "each row is an example")
        return found
    names = [
        n
        for n in others
        if column_patterns.named_as_id(n)
        or (column_patterns.is_words(frame[n]) and column_patterns.is_varied(frame[n]))
    ]
    likely = [name for name in others if name not in names and not holds_dates(frame[name])]
    target = hints.target or _only(table, column_patterns.named_as_labels(likely) or likely, [])
    found = _predicting(table, target, hints, "each row")
    unique = [name for name in names if name != target and frame[name].n_unique() == frame.height]
    found.add("id", unique[:1], "names each answer")
    found.add("inputs", sequence, "the sequence that the network reads")
    return found


def _wide(table: Table, frame: pl.DataFrame, steps: list[str], hints: Hints) -> Guess:
    """A sequence runs across each row, perhaps with a name or a label at one end."""
    others = [name for name in frame.columns if name not in steps and name != hints.target]
    ids = [n for n in others if frame[n].n_unique() == frame.height and not frame[n].dtype.is_float()][:1]
    others = [name for name in others if name not in ids]
    ends = [name for name in (steps[0], steps[-1]) if column_patterns.has_classes(frame[name].drop_nulls())]
    labels = others or [name for name in ends if not frame[name].has_nulls()]
    if hints.needs.reads_target_history and not ids and frame.height > frame.width:
        return _steps(table, frame, [], Clocks(), hints)
    dated = holds_dates(pl.Series(steps))
    if hints.needs.reads_target_history or (
        ids and not ((labels and not dated) or hints.task or hints.target)
    ):
        if others:
            raise table.error(
                f"each row looks like a series from {quoted(steps[0])} to {quoted(steps[-1])}, and "
                f"{listed(others)} would be read as part of it. Remove what is no step, or give --target."
            )
        found = Guess(hints.task or Forecasting, "each row is a series, with no label")
        length = int(frame.select(pl.sum_horizontal(pl.col(steps).is_not_null()).median()).item())
        _add_horizon(found, hints, None, length)
    else:
        target = hints.target or _only(table, labels, [steps[0], steps[-1]])
        found = _predicting(table, target, hints, "each row")
    found.add("layout", "wide", "a sequence of numbers runs across each row")
    found.add("id", ids, "names each sequence")
    return found


def _steps(table: Table, frame: pl.DataFrame, ids: list[str], clocks: Clocks, hints: Hints) -> Guess:
    """A row is one step."""
    time = clocks.time
    others = [name for name in frame.columns if name not in (*ids, *time)]
    keys = _further_ids(frame, ids, time, hints)
    usable = [name for name in others if name not in (*keys, *clocks.others)]
    measured = [name for name in usable if name not in clocks.calendar]
    numbers = [name for name in measured if column_patterns.is_number(frame[name])]
    dated = is_dated(table, time)
    steady = _steady(frame, ids, usable)
    target = hints.target
    if not target and not hints.needs.reads_target_history:
        target = _step_target(table, frame, measured, steady, dated or bool(time and not ids), hints)

    amount = target in numbers and target not in steady and frame[str(target)].n_unique() > 2
    amount = amount and not column_patterns.holds_class_numbers(frame[str(target)])
    if hints.needs.reads_target_history or not target or (amount and not hints.task):
        targets = [target] if target else [name for name in numbers if name not in steady]
        if not targets:
            raise table.error(f"there is no column of numbers to forecast among {listed(frame.columns)}.")
        found = Guess(hints.task or Forecasting, "the rows are numbers in order of time")
        found.add("target", targets, "what to forecast")
        spacing = spacing_of(table, ids, time)
        counts = any(column_patterns.counts_without_zeros(frame[name]) for name in targets)
        if counts and (grid := grid_with_holes(table, ids, time)):
            found.add("gaps", "zero", "a time with no row counts as 0; `missing` if it is unknown")
            spacing = grid
        _add_horizon(found, hints, spacing, _typical_length(frame, ids))
    else:
        targets = [target]
        found = _predicting(table, target, hints, "each sequence" if target in steady else "each row")
        if target not in steady and not found.task.needs.predicts_each_row:
            length = _typical_length(frame, ids)
            window = max(min(USUAL_WINDOW, length if ids else length // 4), 2)
            found.add("window", window, "each row is an example: this many steps, ending there")
    found.add("id", ids, "tells the sequences apart")
    found.add("time", [] if clocks.finer else time, "orders the rows")  # else the recipe will ask
    inputs = [name for name in usable if name not in targets]
    if usable != others:
        found.add("inputs", inputs or targets, "what the network reads; further clocks and ids are left out")
    return found


def _step_target(
    table: Table, frame: pl.DataFrame, names: list[str], steady: list[str], timed: bool, hints: Hints
) -> str | None:
    """The column to predict, or None if the table is a series to continue."""
    numbers = [name for name in names if column_patterns.is_number(frame[name]) and name not in steady]
    labels = [
        name
        for name in column_patterns.named_as_labels(names)
        if name not in numbers or column_patterns.has_classes(frame[name])
    ]
    classes = [name for name in names if name not in numbers and column_patterns.has_classes(frame[name])]
    if hints.task:
        by_task = classes if hints.needs.target == "category" else numbers
        return _only(table, column_patterns.named_as_labels(names) or steady or by_task, names)
    if len(labels) == 1 and len(names) > 1:
        return labels[0]
    if steady and not timed:
        return _only(table, steady, names)
    # Words in the last column, after several measurements, are as likely a label as an input.
    ends_in_label = len(numbers) > 1 and names[-1] in classes and names[-1] not in steady
    if numbers and (len(names) == 1 or (timed and not ends_in_label)):
        return None
    raise _unclear(table, names)


def _predicting(table: Table, name: str, hints: Hints, owner: str) -> Guess:
    target = table.frame[name]
    declared = name == table.label and target.dtype == pl.String  # the format says that these are classes
    labelled = declared or column_patterns.has_classes(target) or column_patterns.is_words(target)
    task = hints.task or (Classification if labelled else Regression)
    found = Guess(task, f"{owner} has a {'number' if task.needs.target == 'number' else 'label'} to predict")
    if task is Classification and not hints.task and target.dtype.is_numeric() and target.n_unique() > 2:
        found.reason += "; if its numbers are amounts, use regression"
    found.add("target", target.name, "what to predict")
    return found


def _only(table: Table, likely: list[str], possible: list[str]) -> str:
    if len(likely) != 1:
        raise _unclear(table, likely or possible)
    return likely[0]


def _unclear(table: Table, candidates: list[str]) -> UserError:
    if not candidates:
        return table.error(
            f"none of {listed(table.frame.columns)} looks like a label. Give --target, "
            f"or --task {TextGeneration.name} to write more of the same text."
        )
    problem = (
        f"the file does not tell what to predict. Give --target with one of {listed(candidates, most=30)}"
    )
    if not any(column_patterns.is_number(column) for column in table.frame):
        return table.error(f"{problem}.")
    return table.error(f"{problem}, or --task {Forecasting.name} to continue every column of numbers.")


def _steady(frame: pl.DataFrame, ids: list[str], names: list[str]) -> list[str]:
    """The columns that differ between sequences, and never within one."""
    if not ids:
        return []
    count = frame.select(ids).n_unique()
    return [n for n in names if frame[n].n_unique() > 1 and frame.select(*ids, n).n_unique() == count]


def _typical_length(frame: pl.DataFrame, ids: list[str]) -> int:
    return frame.height // frame.select(ids).n_unique() if ids else frame.height


def _add_horizon(found: Guess, hints: Hints, spacing: Spacing | None, length: int) -> None:
    """The calendar's shortest cycle, such as a day of hours, or as much of it as the series allows."""
    cycle = min(spacing.seasons(), default=1) if spacing else 1
    horizon = hints.horizon or max(min(cycle, length // HORIZONS_IN_A_SERIES), 1)
    found.add("horizon", horizon, "steps to forecast" + (f" ({spacing.describe()})" if spacing else ""))
