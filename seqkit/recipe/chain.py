"""Checks the order of a chain, and adds what it leaves unsaid."""

from collections.abc import Sequence

from seqkit.errors import UserError
from seqkit.notes import note
from seqkit.recipe.layers import Dense, Embedding, Layer, Pool

MOST_WEIGHTS = 500_000_000  # with Adam's two copies and the gradient, 8 GB; ONNX holds no more in one file


def complete(layers: Sequence[Layer], *, tokens: bool, causal: bool, embedding: int) -> list[Layer]:
    """The layers between the adapter and the head, which adds the output itself.

    `tokens`: the inputs are token ids. `causal`: the task answers every step by predicting the next.
    Otherwise it answers once per sequence, and the result holds exactly one `Pool`.
    """
    chain = _embedded(_without_output(layers), tokens, embedding)
    if not causal:
        return _pooled(chain)
    for layer in chain:
        _check_causal(layer)
    return chain


def check_size(chain: Sequence[Layer], features: int, outputs: int) -> None:
    weights = 0
    for layer in chain:
        features, own = layer.size_on(features)
        weights += own
    if (weights := weights + features * outputs) > MOST_WEIGHTS:
        raise _refusal(
            f"this network would have about {weights:,} weights, and the most is {MOST_WEIGHTS:,}. "
            "Use smaller layers, or fewer outputs."
        )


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


def _check_causal(layer: Layer) -> None:
    if layer.changes_length:
        raise _refusal(
            f"{layer} joins steps together, but this task needs an answer at every step. Remove it."
        )
    if layer.sees_future:
        raise _refusal(
            f"{layer} would see the future: it also reads backwards, from the very steps that this task "
            "predicts. Use a layer that only reads forwards, such as lstm or gru."
        )


def _pooled(chain: list[Layer]) -> list[Layer]:
    pool = next((layer for layer in chain if isinstance(layer, Pool)), None)
    if pool is not None:
        for layer in chain[chain.index(pool) + 1 :]:
            if layer.mixes_steps:
                advice = "Keep one pool." if isinstance(layer, Pool) else "Move the pool after it."
                raise _refusal(f"{layer} needs steps, but {pool} has already joined them into one. {advice}")
        if pool.how != "last":
            return chain
    # Later layers treat each step alike, so the last step can be taken before them. That saves their work,
    # and gives each direction of a two-way layer its own final state.
    chain = [layer for layer in chain if not isinstance(layer, Pool)]
    ends = [end for end, layer in enumerate(chain, 1) if layer.mixes_steps or isinstance(layer, Embedding)]
    place = max(ends, default=0)
    return [*chain[:place], Pool("last"), *chain[place:]]


def _refusal(problem: str) -> UserError:
    return UserError(problem, key="layers")
