"""A recurrent layer, in both directions and with lengths, as one of ONNX's own fused ops."""

from typing import Any

import keras
import numpy as np

from seqkit.data.spans import Array
from seqkit.network.onnx_ops import ACTIVATIONS, Writer
from seqkit.network.padding import Tensor
from seqkit.network.recurrence import Recurrence, recur_in_keras
from seqkit.recipe.layers import Classic

# Keras orders an LSTM's gates input, forget, cell, output; ONNX has input, output, forget, cell.
GATE_ORDER = {"lstm": [0, 3, 1, 2], "gru": [0, 1, 2], "rnn": [0]}
PEEPHOLE_ORDER = [0, 2, 1]


def recur_fused(
    recurrence: Recurrence, values: Tensor, lengths: Tensor, state: list[Tensor], training: bool | None
) -> tuple[Tensor, list[Tensor]]:
    if not isinstance(recurrence.declared, Classic):  # ONNX has no such op, so Keras's loop becomes a Scan
        return recur_in_keras(recurrence, values, lengths, state, training)
    # With a state, every row is read to its end, as in Keras.
    outputs, *next_state = FusedRecurrence(recurrence)(values, None if state else lengths, *state)
    return outputs, next_state


class FusedRecurrence(keras.Operation):  # type: ignore[misc]
    """A placeholder for a recurrent layer among the symbolic operations. It is never run in Keras."""

    def __init__(self, recurrence: Recurrence) -> None:
        super().__init__()
        self.recurrence = recurrence

    def compute_output_spec(self, values: Tensor, lengths: Tensor, *state: Tensor) -> list[Tensor]:
        declared = self.recurrence.declared
        steps = () if self.recurrence.only_last else (values.shape[1],)
        shapes = [(None, *steps, declared.units * declared.directions), *(tensor.shape for tensor in state)]
        return [keras.KerasTensor(shape) for shape in shapes]

    def write(self, w: Writer, _: Any, values: Tensor, lengths: Tensor, *state: Tensor) -> list[str]:
        recurrence, declared = self.recurrence, self.recurrence.declared
        assert isinstance(declared, Classic)
        by_weight = zip(*(_weights(layer, declared.cell) for layer in recurrence.directions), strict=True)
        weights = [np.stack(by_direction) for by_direction in by_weight]
        states = len(recurrence.state_shapes)
        activation = ACTIVATIONS[declared.activation]
        activations = {"lstm": ["Sigmoid", activation, activation], "gru": ["Sigmoid", activation]}
        every_step, *final = w.add_node(  # (steps, directions, batch, units), (directions, batch, units)
            declared.cell.upper(),
            [
                w.node("Transpose", values, perm=[1, 0, 2]),
                *weights[:3],
                "" if lengths is None else lengths,
                *([w.node("Unsqueeze", tensor, w.ints([0])) for tensor in state] or [""] * states),
                *weights[3:],
            ],
            wanted=[not recurrence.only_last] + [True] * states,
            hidden_size=declared.units,
            direction="bidirectional" if declared.directions == 2 else "forward",
            activations=activations.get(declared.cell, [activation]) * declared.directions,
            **({"linear_before_reset": 1} if declared.cell == "gru" else {}),
        )
        if recurrence.only_last:
            outputs = w.node("Reshape", w.node("Transpose", final[0], perm=[1, 0, 2]), w.ints([0, -1]))
        else:
            outputs = w.node(
                "Reshape", w.node("Transpose", every_step, perm=[2, 0, 1, 3]), w.ints([0, 0, -1])
            )
        return [outputs, *(w.node("Squeeze", name, w.ints([0])) for name in final[: len(state)])]


def _weights(layer: Any, cell: str) -> list[Array]:
    """Returns ONNX's W, R, B and any P: gates down the rows, with one bias for input and one for state."""
    kernel, recurrent_kernel, bias, *peepholes = layer.get_weights()
    order = GATE_ORDER[cell]
    columns = np.arange(kernel.shape[1]).reshape(len(order), -1)[order].ravel()
    biases = bias if bias.ndim == 2 else np.stack([bias, np.zeros_like(bias)])
    weights = [kernel[:, columns].T, recurrent_kernel[:, columns].T, biases[:, columns].ravel()]
    return weights + [rows[PEEPHOLE_ORDER].ravel() for rows in peepholes]
