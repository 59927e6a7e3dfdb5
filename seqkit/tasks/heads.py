"""What a task asks of a network, as plain data, and the `Graph` that it is handed back."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from seqkit.cores import usable_cores
from seqkit.data.batches import by_length
from seqkit.data.scaling import Scaling
from seqkit.data.spans import Array, Examples
from seqkit.recipe.keys import Adapter
from seqkit.recipe.layers import Layer

INTERVAL = 0.9
STEPS_AT_ONCE = 32_768  # bounds a batch's memory
ENOUGH_STEPS = 1536  # a batch this small stays in a core's cache


@dataclass(frozen=True)
class Labels:
    """(examples, labels) probabilities."""

    count: int
    repeats: list[int] | None = None  # how often training shows each label's examples
    temperature: float = 1.0
    smoothing: float = 0.0  # the share of each training target that is spread over all labels

    @property
    def outputs(self) -> int:
        return self.count


@dataclass(frozen=True)
class Numbers:
    """(examples, targets), in the user's units."""

    scaling: Scaling
    loss: str

    @property
    def outputs(self) -> int:
        return self.scaling.features


@dataclass(frozen=True)
class Quantiles:
    """(examples, horizon, channels, 3): the forecast, and its interval's lower and upper end.

    The channels are the first features of the input.
    """

    window: int
    horizon: int
    loss: str
    least_spread: list[float]  # per channel: what a flat window is scaled by
    never_negative: list[bool]
    widening: float
    shortcut: bool = False
    future: Scaling | None = None  # of the features that are known for the steps ahead

    @property
    def outputs(self) -> int:
        return 3 * self.horizon * len(self.least_spread)


@dataclass(frozen=True)
class NextToken:
    """(examples, steps, vocabulary) log probabilities of the token after each step."""

    size: int

    @property
    def outputs(self) -> int:
        return self.size


Head = Labels | Numbers | Quantiles | NextToken


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a network."""

    reads: Scaling | int  # numeric features, or the size of a vocabulary
    adapter: Adapter
    chain: list[Layer]
    head: Head
    seed: int
    members: int = 1


class Graph(Protocol):
    """A trained network. A whole sequence is one call without a state."""

    steps: int | None  # what every input is padded to, if that is fixed

    def __call__(
        self, inputs: Array, lengths: Array, state: Sequence[Array] = (), future: Array | None = None
    ) -> tuple[Array, list[Array]]: ...


Model = Callable[[Examples], Array]  # a network or a baseline: one answer for each example


def in_batches(
    graph: Graph,
    examples: Examples,
    reduce: Callable[[Array, Examples], Array] = lambda outputs, _: outputs,
    most_steps: int = STEPS_AT_ONCE,
) -> Array:
    """The graph's outputs in the examples' order. `reduce` shrinks each batch's before they are kept."""
    lengths = np.maximum(examples.inputs.lengths, graph.steps or 0)
    first, *rest = by_length(lengths, most_steps, ENOUGH_STEPS)

    def answer(rows: Array) -> Array:
        batch = examples[rows]
        future = None if batch.future is None else batch.future.padded()
        return reduce(graph(batch.inputs.padded(graph.steps), batch.inputs.lengths, (), future)[0], batch)

    def fill(rows: Array) -> None:
        answers[rows] = answer(rows)

    opening = answer(first)
    answers = np.empty((len(examples), *opening.shape[1:]), opening.dtype)
    answers[first] = opening
    with ThreadPoolExecutor(usable_cores()) as pool:  # a batch to each core beats all cores on each batch
        list(pool.map(fill, rest))
    return answers
