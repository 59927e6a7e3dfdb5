"""One step of each cell, on one vector of units, forward and backward.

`gates` is four blocks, `size` floats apart. It comes in as the gates' sums, is overwritten with their
values, and on the way back with the sums' gradients. `memory` is an LSTM's cell state.
"""

from dataclasses import dataclass

from seqkit.kernels.jit import inlined
from seqkit.kernels.vectors import Pointer, Vector, clip, load, store


@dataclass(frozen=True)
class Cell:
    """Which block each of Keras's gates adds to, from the input and from the state."""

    is_lstm: bool
    from_input: tuple[int, ...]
    from_state: tuple[int, ...]


CELLS = {
    "lstm": Cell(True, (0, 1, 2, 3), (0, 1, 2, 3)),
    "gru": Cell(False, (1, 2, 0), (1, 2, 3)),  # the candidate's two sums stay apart, for the reset gate
}


@inlined
def tanh(x: Vector) -> Vector:
    """Lambert's continued fraction to its eleventh term, which is within 1e-6 up to where it reaches 1."""
    x = clip(x, 7.6)
    s = x * x
    above = ((((s + 2145.0) * s + 675675.0) * s + 64324260.0) * s + 1964187225.0) * s + 13749310575.0
    below = (
        (((s * 66.0 + 45045.0) * s + 7567560.0) * s + 413513100.0) * s + 6547290750.0
    ) * s + 13749310575.0
    return x * above / below


@inlined
def sigmoid(x: Vector) -> Vector:
    return tanh(x * 0.5) * 0.5 + 0.5


@inlined
def lstm_forward(gates: Pointer, size: int, memory: Pointer, next_memory: Pointer) -> Vector:
    admit, keep = sigmoid(load(gates)), sigmoid(load(gates + size))
    candidate, show = tanh(load(gates + 2 * size)), sigmoid(load(gates + 3 * size))
    _store_gates(gates, size, admit, keep, candidate, show)
    kept = keep * load(memory) + admit * candidate
    store(next_memory, kept)
    return show * tanh(kept)


@inlined
def lstm_backward(
    gates: Pointer, size: int, memory: Pointer, next_memory: Pointer, d_state: Vector, d_memory: Pointer
) -> Vector:
    """Gives the previous state's gradient by any way but the product, which for an LSTM is none."""
    admit, keep, candidate, show = (
        load(gates),
        load(gates + size),
        load(gates + 2 * size),
        load(gates + 3 * size),
    )
    shown = tanh(load(next_memory))
    d_kept = load(d_memory) + d_state * show * (1.0 - shown * shown)
    store(d_memory, d_kept * keep)
    _store_gates(
        gates,
        size,
        d_kept * candidate * admit * (1.0 - admit),
        d_kept * load(memory) * keep * (1.0 - keep),
        d_kept * admit * (1.0 - candidate * candidate),
        d_state * shown * show * (1.0 - show),
    )
    return d_state * 0.0


@inlined
def gru_forward(gates: Pointer, size: int, state: Vector) -> Vector:
    keep, reset, recalled = (
        sigmoid(load(gates + size)),
        sigmoid(load(gates + 2 * size)),
        load(gates + 3 * size),
    )
    candidate = tanh(load(gates) + reset * recalled)
    _store_gates(gates, size, candidate, keep, reset, recalled)
    return candidate + keep * (state - candidate)


@inlined
def gru_backward(gates: Pointer, size: int, state: Vector, d_state: Vector) -> Vector:
    candidate, keep, reset, recalled = (
        load(gates),
        load(gates + size),
        load(gates + 2 * size),
        load(gates + 3 * size),
    )
    d_sum = d_state * (1.0 - keep) * (1.0 - candidate * candidate)
    _store_gates(
        gates,
        size,
        d_sum,
        d_state * (state - candidate) * keep * (1.0 - keep),
        d_sum * recalled * reset * (1.0 - reset),
        d_sum * reset,
    )
    return d_state * keep


@inlined
def _store_gates(
    gates: Pointer, size: int, first: Vector, second: Vector, third: Vector, fourth: Vector
) -> None:
    store(gates, first)
    store(gates + size, second)
    store(gates + 2 * size, third)
    store(gates + 3 * size, fourth)
