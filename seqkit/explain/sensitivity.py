"""How far a network's answers move when their inputs are changed, for each form of head."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import INPUTS, Array, Arrays, Examples, Spans
from seqkit.tasks.base import Task
from seqkit.tasks.heads import Aligned, Decoded, Head, Labels, NextToken, Numbers, Quantiles, StepLabels
from seqkit.tasks.inference import Graph, memory_of
from seqkit.tasks.seq2seq.base import Seq2Seq

Moved = Callable[[Arrays], Array]  # from a batch's changed inputs, a distance each


@dataclass(frozen=True)
class Movement:
    task: Task
    head: Head
    graph: Graph

    def of(self, batch: Examples) -> Moved:
        read = self._reader(batch)
        first = read(batch.padded(self.graph.steps))
        weights = self._weights(batch, first)
        return lambda feed: (np.abs(read(feed) - first) * weights).reshape(len(batch), -1).sum(axis=1)

    def _reader(self, batch: Examples) -> Callable[[Arrays], Array]:
        """Answers as probabilities, or in the user's units."""
        lengths = batch.main.lengths

        def outputs(feed: Arrays) -> Array:
            return self.graph(feed)["outputs"]

        match self.head:
            case Labels() | Numbers():
                return outputs
            case Quantiles():
                return lambda feed: outputs(feed)[..., 0]
            case NextToken():
                return lambda feed: np.exp(outputs(feed)[np.arange(len(batch)), lengths - 1])
            case StepLabels():
                real = np.arange(lengths.max())[:, None] < lengths[:, None, None]
                return lambda feed: np.exp(outputs(feed)) * real
            case Aligned():  # its padding is the same whatever the input
                return lambda feed: np.exp(outputs(feed))
            case Decoded():
                return self._rewriter(batch)

    def _rewriter(self, batch: Examples) -> Callable[[Arrays], Array]:
        """The decoder is led through the text that it first wrote, so that the two line up."""
        assert isinstance(self.task, Seq2Seq)
        texts = [[self.task.target.boundary, *tokens] for tokens in self.task.predictor(self.graph)(batch)]
        sizes = np.array([len(text) for text in texts])
        written = Spans.packed(np.concatenate(texts).astype(np.int32), sizes).padded()
        real = np.arange(sizes.max())[:, None] < sizes[:, None, None]

        def read(feed: Arrays) -> Array:
            decoded = self.graph.decoder({INPUTS: written} | memory_of(self.graph(feed)))
            return np.asarray(np.exp(decoded["outputs"]) * real)

        return read

    def _weights(self, batch: Examples, first: Array) -> Array | float:
        """So that no target, and no series, counts for more by being in smaller units."""
        if isinstance(self.head, Numbers):
            return np.asarray(np.reciprocal(self.head.scaling.spread))
        if not isinstance(self.head, Quantiles):
            return 1.0
        past = batch.main.padded()[..., : first.shape[2]].astype(np.float64)
        real = np.arange(past.shape[1])[:, None] < batch.main.lengths[:, None, None]
        spread = past.std(axis=1, where=real, keepdims=True)
        flat = np.maximum(np.abs(past[:, :1]), 1)
        return np.asarray(1 / np.where(spread > np.finfo(batch.main.values.dtype).eps * flat, spread, flat))
