"""The one interface of a network, a baseline and a blend, by which a task scores them and predicts."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.inference import Graph

MAX_CACHED_BYTES = 64 * 2**20


class Predictor(Protocol):
    @property
    @abstractmethod
    def name(self) -> str:
        """The name that users see."""

    @abstractmethod
    def __call__(self, examples: Examples) -> Array:
        """Predicts in the form of the task's head: a row for each example or, in tagging, each step."""


@dataclass(frozen=True)
class FunctionPredictor:
    name: str
    function: Callable[[Examples], Array]

    def __call__(self, examples: Examples) -> Array:
        return self.function(examples)


@dataclass(frozen=True)
class NetworkPredictor:
    graph: Graph
    run: Callable[[Graph, Examples], Array]
    name: str = "network"

    def __call__(self, examples: Examples) -> Array:
        return self.run(self.graph, examples)


def graph_of(predictor: Predictor) -> Graph:
    """Returns the graph, for what only a network can do: carrying a state, sampling and beam search."""
    assert isinstance(predictor, NetworkPredictor), f"{predictor.name} has no graph"
    return predictor.graph


@dataclass(frozen=True)
class Blend:
    """The weighted mean of its members' outputs, for heads whose outputs are numbers or probabilities."""

    members: Sequence[Predictor]
    weights: Sequence[float]

    @property
    def name(self) -> str:
        return " + ".join(member.name for member in self.members)

    def __call__(self, examples: Examples) -> Array:
        outputs = [member(examples) for member in self.members]
        shared = min(one.shape[-1] for one in outputs)  # a baseline's forecast has no grid of quantiles
        weighted = zip(outputs, self.weights, strict=True)
        return np.asarray(sum(weight * one[..., :shared] for one, weight in weighted) / sum(self.weights))


class CachedPredictor:
    """Predicts each example of one `Rows` only once, until the cache is full."""

    def __init__(self, model: Predictor) -> None:
        self.model, self.name = model, model.name
        self.keys = np.zeros(0, np.int64)  # sorted
        self.outputs = Spans.of_rows(np.zeros(0))  # a span for each key

    def __call__(self, examples: Examples) -> Array:
        keys = examples.targets.starts if examples.origins is None else examples.origins
        if (new := ~np.isin(keys, self.keys)).any():
            if self.outputs.values.nbytes >= MAX_CACHED_BYTES:
                return self.model(examples)
            self._add(keys[new], examples[new])
        return self.outputs[np.searchsorted(self.keys, keys)].copied().values

    def _add(self, keys: Array, examples: Examples) -> None:
        outputs, old = self.model(examples), self.outputs
        lengths = np.ones(len(keys), np.int64) if len(outputs) == len(keys) else examples.targets.lengths
        starts = np.append(old.starts, len(old.values) + np.cumsum(lengths) - lengths)
        values = np.concatenate([old.values, outputs]) if len(old) else outputs
        self.keys, order = np.unique(np.append(self.keys, keys), return_index=True)
        self.outputs = Spans(values, starts, np.append(old.lengths, lengths))[order]
