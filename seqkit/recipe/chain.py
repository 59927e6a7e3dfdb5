"""Checks the order of a chain, and adds what it leaves unsaid."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto

from seqkit.errors import UserError
from seqkit.notes import note
from seqkit.recipe.layers import (
    Attention,
    Conv2d,
    Dense,
    Dropout,
    Embedding,
    Layer,
    LayerNorm,
    Pool,
    flattened,
)

MAX_WEIGHTS = 500_000_000  # with Adam's two copies and the gradient, 8 GB; ONNX holds no more in one file


class Form(Enum):
    """What a head needs of its chain."""

    POOLED = auto()  # one vector for each sequence
    FRAMES = auto()  # steps, which may be fewer than those that went in
    STEPS = auto()  # a vector for each step that went in
    CAUSAL = auto()  # the same, from the steps so far
    DECODER = auto()  # causal, and `attention` reads the encoder


def complete(layers: Sequence[Layer], form: Form, *, tokens: bool, embedding: int) -> list[Layer]:
    """The layers between the adapter and the head, which adds the output itself.

    `tokens` says that the inputs are token ids. A pooled chain holds exactly one layer that pools.
    """
    chain = _embedded(_without_output(layers), tokens, embedding)
    if form is Form.POOLED:
        return _pooled(chain)
    for layer in flattened(chain):
        _check_keeps_steps(layer, form)
    return chain


def check_size(chain: Sequence[Layer], features: int, outputs: int) -> None:
    weights = 0
    for at, layer in enumerate(chain):
        height = features // channels_after(chain[:at]) if isinstance(layer, Conv2d) else features
        features, own = layer.size_on(height)
        weights += own
    if (weights := weights + features * outputs) > MAX_WEIGHTS:
        raise _refusal(
            f"this network would have about {weights:,} weights, and the most is {MAX_WEIGHTS:,}. "
            "Use smaller layers, or fewer outputs."
        )


def channels_after(chain: Sequence[Layer]) -> int:
    """To a `conv2d`, features are a plot's rows, and each row holds the filters of the `conv2d` before."""
    shaping = [layer for layer in chain if not isinstance(layer, Dropout | LayerNorm)]
    return shaping[-1].filters if shaping and isinstance(shaping[-1], Conv2d) else 1


def _without_output(layers: Sequence[Layer]) -> list[Layer]:
    chain = list(layers)
    if Dense() in chain[:-1]:
        raise _refusal("a bare `dense` is the output, so it comes last. Size a hidden one: dense(64, relu).")
    if chain and chain[-1] == Dense():
        return chain[:-1]
    if chain and isinstance(chain[-1], Dense):
        note(
            f"The chain ends in {chain[-1]}, so the output layer is added after it. "
            "If that was meant as the output, write a bare `dense`: the task sizes it."
        )
    return chain


def _embedded(chain: list[Layer], tokens: bool, size: int) -> list[Layer]:
    for position, layer in enumerate(chain):
        if isinstance(layer, Embedding) and not tokens:
            raise _refusal(f"{layer} reads tokens, but these inputs are numbers. Remove it.")
        if isinstance(layer, Embedding) and position > 0:
            raise _refusal(f"{layer} turns tokens into vectors, so it must come first, and only once.")
    if tokens and not (chain and isinstance(chain[0], Embedding)):
        return [Embedding(size), *chain]
    return chain


def _check_keeps_steps(layer: Layer, form: Form) -> None:
    if form is Form.DECODER and isinstance(layer, Attention):
        return
    if form is Form.FRAMES and layer.pools:
        raise _refusal(f"{layer} joins all steps into one, but this task reads them one by one. Remove it.")
    if form is not Form.FRAMES and layer.changes_length:
        raise _refusal(
            f"{layer} joins steps together, but this task needs an answer at every step. Remove it."
        )
    if form in (Form.CAUSAL, Form.DECODER) and layer.sees_future:
        raise _refusal(
            f"{layer} would see the future: it also reads backwards, from the very steps that this task "
            "predicts. Use a layer that only reads forwards, such as lstm or gru."
        )


def _pooled(chain: list[Layer]) -> list[Layer]:
    pool = next((layer for layer in chain if layer.pools), None)
    if pool is not None:
        for layer in flattened(chain[chain.index(pool) + 1 :]):
            if layer.mixes_steps:
                advice = "Keep one pool." if layer.pools else "Move the pool after it."
                raise _refusal(f"{layer} needs steps, but {pool} has already joined them into one. {advice}")
        if pool != Pool("last"):
            return chain
    # Later layers treat each step alike, so the last step can be taken before them. That saves their work,
    # and gives each direction of a two-way layer its own final state.
    chain = [layer for layer in chain if not isinstance(layer, Pool)]
    within = ((end, inner) for end, layer in enumerate(chain, 1) for inner in flattened([layer]))
    place = max((end for end, one in within if one.mixes_steps or isinstance(one, Embedding)), default=0)
    return [*chain[:place], Pool("last"), *chain[place:]]


def _refusal(problem: str) -> UserError:
    return UserError(problem, key="layers")


@contextmanager
def about(key: str) -> Iterator[None]:
    """Layers refuse under the key `layers`. This names another chain in its place."""
    try:
        yield
    except UserError as error:
        error.key = key if error.key == "layers" else error.key
        raise
