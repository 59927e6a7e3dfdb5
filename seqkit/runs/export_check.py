"""How closely an export agrees with the graphs that `predict` runs.

The training data may be gone, so the inputs are drawn from the fitted scaling or vocabulary.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from seqkit.data.encoders.scaling import Scaling
from seqkit.data.spans import Array
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks import heads
from seqkit.tasks.heads import Blueprint

ROWS = 16
STEPS = 24  # as the recurrent layers see them
MAX_STEPS = 2048
CUTS = (1, 2, 5)  # the steps before which a state is handed on
TOLERANCE = 1e-3  # of the outputs' range
ROUNDING = 1e-5  # of the largest output, which 32 bits may be off by however narrow the range

Tensors = dict[str, Array]
Runner = Callable[[str, Tensors], Tensors]  # a graph's name and inputs → its outputs


@dataclass(frozen=True)
class Gap:
    """As shares of the outputs' range."""

    largest: float
    typical: float  # the mean, over sequences, of the largest in each


def onnx_runner(graphs: dict[str, bytes]) -> Runner:
    opened = {name: OnnxGraph(graphs, name) for name in graphs}

    def run(name: str, feed: Tensors) -> Tensors:
        return dict(zip(opened[name].outputs, opened[name].session.run(None, feed), strict=True))

    return run


def gap_between(exported: Runner, graph: OnnxGraph, blueprint: Blueprint) -> Gap:
    """The worst over all graphs. It is NaN if any output is."""
    graph = OnnxGraph(graph.graphs) if graph.offsets else graph
    target_axis = {heads.Numbers: 1, heads.Quantiles: 2}.get(type(blueprint.head))
    gaps = [_gaps(found, wanted, target_axis) for found, wanted in _answers(exported, graph, blueprint)]
    return Gap(float(np.max(gaps)), float(np.mean(gaps, axis=1).max()))


def _answers(exported: Runner, graph: OnnxGraph, blueprint: Blueprint) -> Iterator[tuple[Array, Array]]:
    """Pairs of the export's answers and the run's."""
    random, head = np.random.default_rng(0), blueprint.head
    joined = prod(layer.shortens for layer in blueprint.chain)
    steps = graph.steps or min(STEPS * joined, MAX_STEPS)
    [per_step] = [node.shape[2:] for node in graph.session.get_inputs() if node.name == "inputs"]
    inputs = _plausible(blueprint.reads, (ROWS, steps, *per_step), random)
    lengths = np.linspace(steps, 1, ROWS).astype(np.int32)
    if not graph.takes_lengths:
        yield _stepped(exported, "model", graph, inputs), graph(inputs, lengths)[0]
        return
    inputs[np.arange(steps) >= lengths[:, None]] = 0
    feed = {"inputs": inputs, "lengths": lengths}
    if isinstance(head, heads.Quantiles) and head.future:
        feed["future"] = _plausible(head.future, (ROWS, head.horizon, head.future.features), random)
    wanted, frames = graph(inputs, lengths, (), feed.get("future"))
    found = exported("model", feed)
    yield found["outputs"], wanted
    if frames:
        yield found["frames"], frames[0]
    if isinstance(head, heads.Decoded):
        tokens = _plausible(head.tokens.size, (ROWS, STEPS), random)
        stepped = _stepped(exported, "decoder", graph.decoder, tokens, memory=wanted, lengths=frames[0])
        yield stepped, graph.decoder(tokens, frames[0], (), wanted)[0]
    if graph.step:
        stepped = _stepped(exported, "step", graph.step, inputs)
        stepped[np.arange(steps) >= lengths[:, None]] = 0
        yield stepped if stepped.ndim == wanted.ndim else stepped[np.arange(ROWS), lengths - 1], wanted


def _stepped(exported: Runner, name: str, like: OnnxGraph, inputs: Array, **context: Array) -> Array:
    """The export's answers at every step, from a few steps at a time and its own state."""
    state = {key: np.zeros((ROWS, *shape), np.float32) for key, shape in like.state_shapes.items()}
    outputs = []
    for part in np.split(inputs, CUTS, axis=1):
        given = exported(name, {"inputs": np.ascontiguousarray(part), **state, **context})
        state = {key: given[f"next_{key}"] for key in state}
        outputs.append(given["outputs"])
    return np.concatenate(outputs, axis=1)


def _plausible(reads: Scaling | int, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    if isinstance(reads, int):  # tokens are numbered by frequency, so this is Zipf's law
        return np.asarray((reads + 1) ** random.random(shape) - 1, np.int32)
    knee, mean, spread = (np.array(values) for values in (reads.knee, reads.network_mean, reads.spread))
    level = random.normal(size=(shape[0], 1, shape[2]))
    values = mean + spread * (level + random.normal(size=shape)) / np.sqrt(2)
    values = np.where(knee > 0, knee * np.sinh(values * (knee > 0)), values)
    flags = (mean == 0) & (spread == 1)
    return np.asarray(np.where(flags, random.random(shape) < 1 / (1 + flags.sum()), values), np.float32)


def _gaps(found: Array, wanted: Array, target_axis: int | None) -> Array:
    """The largest in each row. Targets in the user's units each have a range of their own."""
    if found.shape != wanted.shape:
        return np.full(ROWS, np.inf)
    pooled = tuple(axis for axis in range(wanted.ndim) if axis != target_axis)
    size = np.abs(wanted).max(pooled, keepdims=True)
    extent = np.ptp(wanted, pooled, keepdims=True) + size * ROUNDING / TOLERANCE + 1e-30
    return np.asarray((np.abs(found - wanted) / extent).reshape(ROWS, -1).max(axis=1))
