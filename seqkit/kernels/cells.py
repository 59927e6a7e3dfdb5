"""One step of an LSTM or GRU cell, on one SIMD vector of units, forward and backward.

`gates` is four blocks, `size` floats apart. It comes in as the pre-activations, and is overwritten with the
activations, then in the backward pass with the pre-activations' gradients. As usual, an LSTM's gates are `i`
(input), `f` (forget), `g` (candidate) and `o` (output), and a GRU's `z` (update), `r` (reset) and `n` (new).
"""

from dataclasses import dataclass

from seqkit.kernels.jit import inlined
from seqkit.kernels.vectors import Pointer, Vector, clip, load, store


@dataclass(frozen=True)
class Cell:
    """Maps each of Keras's gates to the block that it adds to, from the input and from the state."""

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
    numerator = ((((s + 2145.0) * s + 675675.0) * s + 64324260.0) * s + 1964187225.0) * s + 13749310575.0
    denominator = (
        (((s * 66.0 + 45045.0) * s + 7567560.0) * s + 413513100.0) * s + 6547290750.0
    ) * s + 13749310575.0
    return x * numerator / denominator


@inlined
def sigmoid(x: Vector) -> Vector:
    return tanh(x * 0.5) * 0.5 + 0.5


@inlined
def lstm_forward(gates: Pointer, size: int, cell: Pointer, next_cell: Pointer) -> Vector:
    i, f = sigmoid(load(gates)), sigmoid(load(gates + size))
    g, o = tanh(load(gates + 2 * size)), sigmoid(load(gates + 3 * size))
    _store_gates(gates, size, i, f, g, o)
    c = f * load(cell) + i * g
    store(next_cell, c)
    return o * tanh(c)


@inlined
def lstm_backward(
    gates: Pointer, size: int, cell: Pointer, next_cell: Pointer, d_state: Vector, d_cell: Pointer
) -> Vector:
    """Returns the previous state's gradient apart from the recurrent product, which for an LSTM is zero."""
    i, f, g, o = load(gates), load(gates + size), load(gates + 2 * size), load(gates + 3 * size)
    tanh_c = tanh(load(next_cell))
    d_c = load(d_cell) + d_state * o * (1.0 - tanh_c * tanh_c)
    store(d_cell, d_c * f)
    _store_gates(
        gates,
        size,
        d_c * g * i * (1.0 - i),
        d_c * load(cell) * f * (1.0 - f),
        d_c * i * (1.0 - g * g),
        d_state * tanh_c * o * (1.0 - o),
    )
    return d_state * 0.0


@inlined
def gru_forward(gates: Pointer, size: int, state: Vector) -> Vector:
    """`hn` is the state's term in the pre-activation of `n`."""
    z, r, hn = sigmoid(load(gates + size)), sigmoid(load(gates + 2 * size)), load(gates + 3 * size)
    n = tanh(load(gates) + r * hn)
    _store_gates(gates, size, n, z, r, hn)
    return n + z * (state - n)


@inlined
def gru_backward(gates: Pointer, size: int, state: Vector, d_state: Vector) -> Vector:
    n, z, r, hn = load(gates), load(gates + size), load(gates + 2 * size), load(gates + 3 * size)
    d_n = d_state * (1.0 - z) * (1.0 - n * n)
    _store_gates(gates, size, d_n, d_state * (state - n) * z * (1.0 - z), d_n * hn * r * (1.0 - r), d_n * r)
    return d_state * z


@inlined
def _store_gates(
    gates: Pointer, size: int, first: Vector, second: Vector, third: Vector, fourth: Vector
) -> None:
    store(gates, first)
    store(gates + size, second)
    store(gates + 2 * size, third)
    store(gates + 3 * size, fourth)
