"""What a layer's builder is given, what it returns, and what passes from block to block."""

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
    """What passes down the chain. Each block changes it in place."""

    values: Tensor  # (batch, steps, features), or (batch, features) after a pool
    lengths: Tensor  # (batch,), at least 1
    training: bool | None
    recur: Recur
    state: list[Tensor] = field(default_factory=list)  # a block's own while it runs; none at the start
    memory: Memory | None = None
    stepping: bool = False  # a pool answers at every step, for the steps so far
    attended: tuple[Tensor, ...] = ()  # (batch, steps, frames) weights, from each layer that read `memory`


@dataclass(frozen=True)
class Place:
    """What a builder knows of where its layer stands."""

    name: str
    features: int  # before an embedding, the size of the vocabulary
    seeds: Iterator[int]
    causal: bool = False
    tied: bool = False  # the embedding is also the output layer
    memory: int = 0  # in a decoder, the features of the encoder's frames
    channels: int = 1
    pooled: bool = False
    before_last_step: bool = False


@dataclass(frozen=True)
class Block:
    apply: Callable[[Flow], None]
    features: int
    layers: list[Any] = field(default_factory=list)
    state_shapes: list[tuple[int, ...]] = field(default_factory=list)  # without the batch
    chains: list["Chain"] = field(default_factory=list)  # nested in it; `layers` leaves theirs out
