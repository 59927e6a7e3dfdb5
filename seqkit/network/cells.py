"""The recurrent cells that Keras lacks. Importing this module lets Keras load a model that has them.

xLSTM's cells (Beck et al., 2024) take each step already multiplied by the input weights, so that the product
is computed once, outside the loop. Their `call` is also traced for ONNX, so it uses only `keras.ops`.
"""

from typing import Any

import keras
from keras import ops

from seqkit.network.padding import Tensor

Step = tuple[Tensor, list[Tensor]]  # the output, and the next state


@keras.saving.register_keras_serializable("seqkit")
class PeepholeCell(keras.layers.LSTMCell):  # type: ignore[misc]
    """An LSTM whose gates also see the cell state (Gers and Schmidhuber, 2000)."""

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.peepholes = self.add_weight((3, self.units), "zeros", name="peepholes")  # input, forget, output

    def call(self, inputs: Tensor, states: list[Tensor], training: bool = False) -> Step:
        h, c = states
        if training and self.recurrent_dropout:
            h = h * self.get_recurrent_dropout_mask(h)[0]
        summed = ops.matmul(inputs, self.kernel) + ops.matmul(h, self.recurrent_kernel) + self.bias
        i, f, z, o = ops.split(summed, 4, axis=1)
        to_i, to_f, to_o = ops.unstack(self.peepholes)
        c = ops.sigmoid(f + to_f * c) * c + ops.sigmoid(i + to_i * c) * self.activation(z)
        h = ops.sigmoid(o + to_o * c) * self.activation(c)
        return h, [h, c]


@keras.saving.register_keras_serializable("seqkit")
class SLstmCell(keras.layers.Layer):  # type: ignore[misc]
    """xLSTM's scalar-memory cell. Its state is the output, the cell, the normaliser and the stabiliser."""

    def __init__(self, units: int, seed: int, **options: Any) -> None:
        super().__init__(**options)
        self.units, self.seed = units, seed
        self.state_size, self.output_size = [units] * 4, units
        self.gate_sizes = (units,) * 4  # of its input: input gate, forget gate, cell input, output gate

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        init = keras.initializers.Orthogonal(seed=self.seed)
        self.recurrent_kernel = self.add_weight((self.units, 4 * self.units), init, name="recurrent_kernel")

    def call(self, inputs: Tensor, states: list[Tensor]) -> Step:
        h, c, n, m = states
        i, f, z, o = ops.split(inputs + ops.matmul(h, self.recurrent_kernel), 4, axis=1)
        # An empty state has no scale yet. Taking the first input's keeps the normaliser at 1 or more.
        f = ops.where(ops.less(0.0, n), m + _log_sigmoid(f), i)
        m = ops.maximum(f, i)
        i, f = ops.exp(i - m), ops.exp(f - m)
        c, n = f * c + i * ops.tanh(z), f * n + i
        h = ops.sigmoid(o) * c / n
        return h, [h, c, n, m]


@keras.saving.register_keras_serializable("seqkit")
class MLstmCell(keras.layers.Layer):  # type: ignore[misc]
    """xLSTM's matrix-memory cell. Its state is the flattened matrix, the normaliser and the stabiliser."""

    def __init__(self, units: int, **options: Any) -> None:
        super().__init__(**options)
        self.units = units
        self.state_size, self.output_size = [units * units, units, 1], units
        self.gate_sizes = (1, 1, *(units,) * 4)  # input gate, forget gate, query, key, value, output gate

    def call(self, inputs: Tensor, states: list[Tensor]) -> Step:
        (c, n, m), size = states, self.units
        i, f, q, k, v, o = ops.split(inputs, [1, 2, 2 + size, 2 + 2 * size, 2 + 3 * size], axis=1)
        f = m + _log_sigmoid(f)
        m = ops.maximum(ops.maximum(f, i), 0.0)  # any stabiliser cancels; below 0, exp(-m) could overflow
        k, f = k * size**-0.5 * ops.exp(i - m), ops.exp(f - m)
        c = f * c + ops.reshape(ops.expand_dims(v, 2) * ops.expand_dims(k, 1), (-1, size * size))
        n = f * n + k
        recalled = ops.sum(ops.reshape(c, (-1, size, size)) * ops.expand_dims(q, 1), axis=2)
        floor = ops.maximum(ops.exp(-m), 1e-12)  # the paper's 1, at this scale, kept from underflowing
        h = ops.sigmoid(o) * recalled / ops.maximum(ops.abs(ops.sum(n * q, axis=1, keepdims=True)), floor)
        return h, [c, n, m]


def _log_sigmoid(x: Tensor) -> Tensor:
    return -ops.softplus(-x)
