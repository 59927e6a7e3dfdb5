"""What a network is asked about some rows, as examples that need no targets."""

from dataclasses import replace

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.rows import POSITION, Rows
from seqkit.data.spans import Examples, Spans
from seqkit.tasks.base import Task
from seqkit.tasks.forecasting import Forecasting
from seqkit.tasks.generation import TextGeneration

MOST_PLACES = 5000  # in a text


def as_predicted(task: Task, rows: Rows) -> Examples:
    """One for each of `predict`'s answers, series, tagged sequences or prompts, in its order."""
    schema, position = task.schema, rows.frame[POSITION].to_numpy()
    if schema.unsupervised:
        return task.examples(rows)[0][np.argsort(position, kind="stable")]
    by_row = schema.every_row and not (schema.series or schema.tagged)
    ends = np.arange(len(rows)) if by_row else np.flatnonzero(rows.last)
    ends = ends[np.argsort((position if by_row else rows.first_position())[ends], kind="stable")]
    inputs = task.encoding.encode(rows)[ends]
    if isinstance(task, Forecasting):
        times = None
        if schema.time and schema.spacing:
            ahead = np.tile(np.arange(1, task.horizon + 1), len(ends))
            times = schema.spacing.shift(rows.frame[schema.time.name][np.repeat(ends, task.horizon)], ahead)
        inputs = inputs.last(task.window)
        return Examples(inputs, inputs, task.future.beyond(rows, schema, ends, times, task.horizon))
    if isinstance(task, TextGeneration):  # a prompt's line has not ended
        inputs = replace(inputs, lengths=inputs.lengths - task.encoding.framed)
    elif schema.window:
        inputs = inputs.last(schema.window)
    return Examples(inputs, inputs)


def throughout(task: Task, rows: Rows) -> Examples:
    """A series or a text is continued from every place in it, and not only from its end."""
    if task.schema.series or task.schema.prose:
        examples, _ = task.examples(rows)
        if len(examples):
            return at_each_place(task, examples)
    return as_predicted(task, rows)


def at_each_place(task: Task, scored: Examples) -> Examples:
    """A block of text that is scored as one example holds a question at each of its tokens."""
    if not isinstance(task, TextGeneration):
        return scored
    blocks = scored.inputs
    chosen = subsample(int(blocks.lengths.sum()), MOST_PLACES)
    starts, ends = np.repeat(blocks.starts, blocks.lengths)[chosen], blocks.steps()[chosen] + 1
    inputs = Spans(blocks.values, starts, ends - starts).last(task.window)
    return Examples(inputs, inputs)
