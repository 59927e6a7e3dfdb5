"""A run's network on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import onnxruntime

from seqkit.cores import usable_cores
from seqkit.data.encoders.offsets import Offsets
from seqkit.data.spans import Array
from seqkit.runtime import session_of
from seqkit.tasks.inference import MAX_SERIES_STEPS

MAX_STEPPING_THREADS = 4


class OnnxGraph:
    def __init__(
        self, graphs: Mapping[str, bytes], name: str = "model", offsets: Offsets | None = None
    ) -> None:
        """Without offsets it is the bare graph, as an export's caller meets it."""
        self.graphs, self.name, self.offsets = graphs, name, offsets
        self.session = session_of(graphs[name])
        shapes = {node.name: node.shape for node in self.session.get_inputs()}
        self.steps: int | None = shapes["inputs"][1] if isinstance(shapes["inputs"][1], int) else None
        self.takes_lengths = "lengths" in shapes
        self.context = next((name for name in ("future", "memory") if name in shapes), None)
        self.state_shapes = {name: shape[1:] for name, shape in shapes.items() if name.startswith("state_")}
        self.outputs = [node.name for node in self.session.get_outputs()]
        shape = self.session.get_outputs()[0].shape  # a forecast's is (batch, horizon, series, 3)
        self.series: int = shape[2] if len(shape) == 4 else 0

    @cached_property
    def decoder(self) -> "OnnxGraph":
        return OnnxGraph(self.graphs, "decoder")

    @cached_property
    def step(self) -> "OnnxGraph | None":
        """The form that carries a state and answers at every step, if the network has one."""
        if "step" in self.graphs:
            return OnnxGraph(self.graphs, "step", self.offsets)
        return None if self.takes_lengths else self

    @cached_property
    def stepping_session(self) -> onnxruntime.InferenceSession:
        """Cores share a step, and each one's part of the weights stays in its cache."""
        return session_of(self.graphs[self.name], threads=min(usable_cores(), MAX_STEPPING_THREADS))

    def __call__(
        self, inputs: Array, lengths: Array, state: Sequence[Array] = (), context: Array | None = None
    ) -> tuple[Array, list[Array]]:
        if not self.offsets:
            return self._in_chunks(inputs, lengths, state, context)
        shifted, context = self.offsets.for_network(inputs, lengths, context)
        outputs, next_state = self._in_chunks(shifted, lengths, state, context)
        return self.offsets.restored(outputs, inputs, lengths), next_state

    def _in_chunks(
        self, inputs: Array, lengths: Array, state: Sequence[Array], context: Array | None
    ) -> tuple[Array, list[Array]]:
        """Splits a batch of forecasts whose many series would not fit in memory together."""
        size = max(MAX_SERIES_STEPS // (self.series * inputs.shape[1]), 1) if self.series else len(inputs)
        if len(inputs) <= size:
            return self._run(inputs, lengths, state, context)
        chunks = []
        for rows in (slice(begin, begin + size) for begin in range(0, len(inputs), size)):
            own_context = None if context is None else context[rows]
            outputs, after = self._run(inputs[rows], lengths[rows], [one[rows] for one in state], own_context)
            chunks.append([outputs, *after])
        outputs, *after = map(np.concatenate, zip(*chunks, strict=True))
        return outputs, after

    def _run(
        self, inputs: Array, lengths: Array, state: Sequence[Array], context: Array | None
    ) -> tuple[Array, list[Array]]:
        session = (
            self.stepping_session if state and inputs.shape[1] == 1 and not self.context else self.session
        )
        state = state or [np.zeros((len(inputs), *shape), np.float32) for shape in self.state_shapes.values()]
        feed = dict(zip(self.state_shapes, state, strict=True), inputs=inputs)
        if self.context and context is not None:
            feed[self.context] = context
        if self.takes_lengths:
            feed["lengths"] = lengths.astype(np.int32)
        outputs, *next_state = session.run(self.outputs, feed)
        return outputs, next_state
