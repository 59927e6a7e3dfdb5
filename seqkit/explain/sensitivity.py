"""Measures how much a network's predictions change with its inputs, for each kind of head."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import INPUTS, Array, Arrays, Examples, Spans
from seqkit.tasks.base import Task
from seqkit.tasks.heads import Aligned, Decoded, Head, Labels, NextToken, Numbers, Quantiles, StepLabels
from seqkit.tasks.inference import Graph, memory_of
from seqkit.tasks.seq2seq.base import Seq2Seq

Distance = Callable[[Arrays], Array]  # from a batch's changed inputs to a distance for each example


@dataclass(frozen=True)
class Movement:
    task: Task
    head: Head
    graph: Graph

    def distance_from(self, batch: Examples) -> Distance:
        predict = self._predict_function(batch)
        original = predict(batch.padded(self.graph.steps))
        weights = self._weights(batch, original)
        return lambda feed: (np.abs(predict(feed) - original) * weights).reshape(len(batch), -1).sum(axis=1)

    def _predict_function(self, batch: Examples) -> Callable[[Arrays], Array]:
        """Returns a function from inputs to predictions, as probabilities or in the user's units."""

        def outputs(feed: Arrays) -> Array:
            return self.graph(feed)["outputs"]

        match self.head:
            case Labels() | Numbers():
                return outputs
            case Quantiles():
                return lambda feed: outputs(feed)[..., 0]
            case NextToken():
                return lambda feed: np.exp(outputs(feed)[np.arange(len(batch)), batch.main.lengths - 1])
            case StepLabels():
                return lambda feed: np.exp(outputs(feed)) * _mask(batch.main)
            case Aligned():  # its padding is the same whatever the input
                return lambda feed: np.exp(outputs(feed))
            case Decoded():
                return self._teacher_forced(batch)

    def _teacher_forced(self, batch: Examples) -> Callable[[Arrays], Array]:
        """Feeds the decoder its original prediction (teacher forcing), so that the outputs line up."""
        assert isinstance(self.task, Seq2Seq)
        texts = [[self.task.target.boundary, *tokens] for tokens in self.task.predictor(self.graph)(batch)]
        spans = Spans.packed(np.concatenate(texts).astype(np.int32), np.array([len(text) for text in texts]))
        decoder, tokens, mask = self.graph.decoder, {INPUTS: spans.padded()}, _mask(spans)
        return lambda feed: np.exp(decoder(tokens | memory_of(self.graph(feed)))["outputs"]) * mask

    def _weights(self, batch: Examples, original: Array) -> Array | float:
        """Returns inverse spreads, so that no target or series counts for more by being in smaller units."""
        if isinstance(self.head, Numbers):
            return np.asarray(np.reciprocal(self.head.scaling.spread))
        if not isinstance(self.head, Quantiles):
            return 1.0
        past = batch.main.padded()[..., : original.shape[2]].astype(np.float64)
        spread = past.std(axis=1, where=_mask(batch.main), keepdims=True)
        flat = np.maximum(np.abs(past[:, :1]), 1)
        return np.asarray(1 / np.where(spread > np.finfo(batch.main.values.dtype).eps * flat, spread, flat))


def _mask(spans: Spans) -> Array:
    """Returns a (spans, steps, 1) mask that is false in the padding."""
    return np.asarray(np.arange(spans.lengths.max())[:, None] < spans.lengths[:, None, None])
