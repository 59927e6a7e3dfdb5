"""What answers depend on, found by hiding one input, or one block of steps, at a time."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import by_length
from seqkit.data.encoders.future_covariates import FutureEncoder
from seqkit.data.encoders.media import MediaEncoder
from seqkit.data.encoders.numeric import SequenceEncoder, StepEncoder
from seqkit.data.encoders.text import TextEncoder
from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.spans import Array, Examples
from seqkit.data.time.calendar import WIDTHS
from seqkit.explain.sensitivity import Movement
from seqkit.tasks.base import Task
from seqkit.tasks.heads import Decoded, NextToken, Quantiles
from seqkit.tasks.inference import side_by_side

MAX_BLOCKS = 64  # of one example
MAX_BLOCKS_OF_TEXT = 256
MAX_EXAMPLES = 1000
WORK = 4_000_000  # steps that the network reads in all
WIDE_OUTPUT = 500  # tokens, which cost about as much to score as a step does to read
BATCH_STEPS = 2048


@dataclass(frozen=True)
class Input:
    """Some features that are hidden together, and what stands in for them."""

    name: str
    features: slice
    typical: Array
    ahead: bool = False  # among the known future, and not the past


@dataclass(frozen=True)
class Effects:
    examples: Examples  # the sample
    inputs: dict[str, float]  # how far the answers moved in all
    steps: Array  # the same for each step, example after example
    block: int  # the most steps that were hidden together


def effects_on(movement: Movement, examples: Examples) -> Effects:
    inputs = _inputs(movement.task, examples)
    most = MAX_BLOCKS_OF_TEXT if isinstance(movement.task.encoder, TextEncoder) else MAX_BLOCKS
    sample = examples[_affordable(movement, examples.main.lengths, most, len(inputs))]
    lengths = sample.main.lengths
    sizes, offsets = -(-lengths // most), np.cumsum(lengths) - lengths
    names = list(dict.fromkeys(one.name for one in inputs))
    by_input, by_step = np.ones((len(sample), len(names))), np.zeros(lengths.sum())

    def fill(rows: Array) -> None:
        batch = sample[rows]
        moved, past = movement.of(batch), batch.main.padded(movement.graph.steps)
        future = batch.padded().get("future")
        age = batch.main.lengths[:, None] - 1 - np.arange(past.shape[1])  # negative in the padding
        blank, series = _blank(movement, inputs, past, age >= 0), _series(movement)
        # All at its mean, a series would also lose the spread that its forecast is scaled by.
        without = np.dstack([_shuffled(past[..., :series], age), blank[..., series:]]) if series else blank
        for at, name in enumerate(names if names[1:] else ()):
            changed = _without([one for one in inputs if one.name == name], past, without, future)
            by_input[rows, at] = moved(*changed)
        blocks = age // sizes[rows, None]
        for block in range(blocks.max() + 1):
            hidden = blocks == block
            distance = moved(np.where(hidden[(..., *[None] * (past.ndim - 2))], blank, past), future)
            row, step = np.nonzero(hidden)
            by_step[offsets[rows][row] + step] = distance[row] / hidden.sum(axis=1)[row]

    side_by_side(fill, by_length(lengths, BATCH_STEPS))
    totals = dict(zip(names, by_input.sum(axis=0).tolist(), strict=True))
    return Effects(sample, totals, by_step, int(sizes.max()))


def _affordable(movement: Movement, lengths: Array, max_blocks: int, inputs: int) -> Array:
    """A sample that is the same every time. It has one example at least."""
    head = movement.head.tokens if isinstance(movement.head, Decoded) else movement.head
    cost = 1 + (head.size / WIDE_OUTPUT if isinstance(head, NextToken) else 0)
    drawn = np.random.default_rng(0).choice(len(lengths), min(len(lengths), MAX_EXAMPLES), replace=False)
    work = np.cumsum(cost * lengths[drawn] * (np.minimum(lengths[drawn], max_blocks) + inputs))
    return np.sort(drawn[: max(int((work <= WORK).sum()), 1)])


def _blank(movement: Movement, inputs: list[Input], past: Array, real: Array) -> Array:
    """The batch with everything hidden."""
    blank = past.copy()
    if isinstance(movement.task.encoder, TextEncoder):
        blank[real] = UNKNOWN
        return blank
    for one in inputs:
        if not one.ahead:
            blank[..., one.features] = one.typical
    if series := _series(movement):  # they differ in level, so each has its own typical value
        blank[..., :series] = past[..., :series].mean(axis=1, where=real[..., None], keepdims=True)
    blank[~real] = 0
    return blank


def _series(movement: Movement) -> int:
    """How many of the first features are the past of what is forecast."""
    return len(movement.head.least_spread) if isinstance(movement.head, Quantiles) else 0


def _shuffled(past: Array, age: Array) -> Array:
    """Each example's steps in another order, which depends on its length alone."""
    keys = np.where(age >= 0, np.random.default_rng(0).random(past.shape[1]), np.inf)
    return np.take_along_axis(past, keys.argsort(axis=1)[..., None], axis=1)


def _without(
    hidden: list[Input], past: Array, blank: Array, future: Array | None
) -> tuple[Array, Array | None]:
    past, future = past.copy(), None if future is None else future.copy()
    for one in hidden:
        if not one.ahead:
            past[..., one.features] = blank[..., one.features]
        elif future is not None:
            future[..., one.features] = one.typical
    return past, future


def _inputs(task: Task, examples: Examples) -> list[Input]:
    """A column that is known in advance stands twice under one name."""
    encoder = task.encoder
    if isinstance(encoder, TextEncoder):
        return [Input(encoder.column, slice(None), np.array(UNKNOWN))]
    assert isinstance(encoder, SequenceEncoder | StepEncoder | MediaEncoder)
    typical = encoder.scaling.typical
    if isinstance(encoder, SequenceEncoder) and len(typical) > 1:
        names = [f"{encoder.column}[{at}]" for at in (*range(encoder.width), *encoder.changes)]
        return [Input(name, slice(at, at + 1), typical[at]) for at, name in enumerate(names)]
    if not isinstance(encoder, StepEncoder):
        return [Input(encoder.column, slice(None), typical)]
    inputs = _columns(encoder, examples.main.values, ahead=False)
    if isinstance(future := task.encoders.get("future"), FutureEncoder):
        inputs += _columns(future.known, examples.inputs["future"].values, ahead=True)
        at = future.known.scaling.features
        for cycle in future.cycles:
            mean = np.array(1 / 7 if cycle == "week" else 0)  # flags, or else waves
            inputs.append(Input(f"time of {cycle}", slice(at, at := at + WIDTHS[cycle]), mean, ahead=True))
    return inputs


def _columns(encoder: StepEncoder, values: Array, ahead: bool) -> list[Input]:
    names = encoder.numbers + encoder.changes + ([f"gaps in {encoder.uneven[0]}"] if encoder.uneven else [])
    typical, at = encoder.scaling.typical, len(names)
    inputs = [Input(name, slice(index, index + 1), typical[index], ahead) for index, name in enumerate(names)]
    for name, vocabulary in encoder.categories.items():
        flags = slice(at, at := at + len(vocabulary.entries))
        # A blend of its values, since training never showed a step with no flag.
        blend = values[:, flags].mean(axis=0)
        even = np.count_nonzero(blend) < 2
        inputs.append(Input(name, flags, np.ones_like(blend) / len(blend) if even else blend, ahead))
    return inputs
