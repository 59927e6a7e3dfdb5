"""The types that a layer's builder takes and returns, and the tensors that pass between layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from seqkit.network.padding import Tensor
from seqkit.network.recurrence import Recur

if TYPE_CHECKING:
    from seqkit.network.chain import Chain


class Memory(NamedTuple):
    """The encoder's frames, which a decoder attends to."""

    values: Tensor
    lengths: Tensor


@dataclass
class Flow:
    """The tensors that pass from layer to layer. Each block updates them in place."""

    values: Tensor  # (batch, steps, features), or (batch, features) after a pool
    lengths: Tensor  # (batch,), at least 1
    training: bool | None
    recur: Recur
    state: list[Tensor] = field(default_factory=list)  # the running block's; empty for a zero state
    memory: Memory | None = None
    stepping: bool = False  # a pooling layer gives an output at every step, over the steps so far
    attention_weights: tuple[Tensor, ...] = ()  # (batch, steps, frames), from each attention layer


@dataclass(frozen=True)
class Context:
    """Describes a layer's position in the network to its builder."""

    name: str
    features: int  # before an embedding, the size of the vocabulary
    seeds: Iterator[int]
    causal: bool = False
    tied: bool = False  # weight tying: the embedding is also the output layer
    memory: int = 0  # in a decoder, the width of the encoder's frames
    channels: int = 1
    pooled: bool = False
    before_last_step: bool = False  # only its last step is read


@dataclass(frozen=True)
class Block:
    apply: Callable[[Flow], None]
    features: int
    layers: list[Any] = field(default_factory=list)
    state_shapes: list[tuple[int, ...]] = field(default_factory=list)  # without the batch
    chains: list["Chain"] = field(default_factory=list)  # nested chains, whose layers are not in `layers`
