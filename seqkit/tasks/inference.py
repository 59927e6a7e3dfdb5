"""The trained network as a task is handed it, and running it over many examples."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from seqkit.cores import usable_cores
from seqkit.data.batches import by_length
from seqkit.data.spans import Array, Examples, Spans

STEPS_CHUNK = 32_768  # bounds a batch's memory
MAX_SERIES_STEPS = 65_536  # the same for forecasts, where each of an example's series counts
ENOUGH_STEPS = 1536  # a batch this small stays in a core's cache


class Graph(Protocol):
    """A whole sequence is one call without a state.

    `context` is a forecast's known future, or the frames that a decoder attends to, which `lengths` are then
    of. A graph that gives frames gives their lengths in place of a state.
    """

    steps: int | None  # what every input is padded to, if that is fixed

    @property
    def decoder(self) -> "Graph": ...

    def __call__(
        self, inputs: Array, lengths: Array, state: Sequence[Array] = (), context: Array | None = None
    ) -> tuple[Array, list[Array]]: ...


def side_by_side(work: Callable[[Array], None], batches: Iterable[Array]) -> None:
    """A batch to each core beats all cores on each batch."""
    batches = list(batches)
    if len(batches) < 2:  # starting a thread would take longer than a small batch
        list(map(work, batches))
        return
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(work, batches))


def in_batches(
    graph: Graph,
    examples: Examples,
    reduce: Callable[[Array, Examples], Array] = lambda outputs, _: outputs,
    max_steps: int = STEPS_CHUNK,
) -> Array:
    """The graph's outputs in the examples' order. `reduce` shrinks each batch's before they are kept."""
    lengths = np.maximum(examples.main.lengths, graph.steps or 0)
    first, *rest = by_length(lengths, max_steps, ENOUGH_STEPS)

    def answer(rows: Array) -> Array:
        batch = examples[rows]
        future = batch.padded().get("future")
        return reduce(graph(batch.main.padded(graph.steps), batch.main.lengths, (), future)[0], batch)

    def fill(rows: Array) -> None:
        answers[rows] = answer(rows)

    opening = answer(first)
    answers = np.empty((len(examples), *opening.shape[1:]), opening.dtype)
    answers[first] = opening
    side_by_side(fill, rest)
    return answers


def at_each_step(graph: Graph, inputs: Spans, into: Array) -> Array:
    """Fills a row of `into` for each step, span after span."""
    answers = Spans.packed(into, inputs.lengths)

    def fill(rows: Array) -> None:
        batch = inputs[rows]
        into[answers[rows].steps()] = batch.unpadded(graph(batch.padded(), batch.lengths)[0])

    side_by_side(fill, by_length(inputs.lengths, STEPS_CHUNK, ENOUGH_STEPS))
    return into
