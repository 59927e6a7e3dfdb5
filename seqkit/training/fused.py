"""The CPU kernels as a differentiable TensorFlow op, on the weights of the stock Keras layers."""

from typing import Any

import tensorflow as tf

from seqkit.network.recurrence import Recurrence, recur_in_keras
from seqkit.network.steps import Tensor
from seqkit.training.devices import KERNELS, path_of


def recur_fastest(
    recurrence: Recurrence, values: Tensor, lengths: Tensor, state: list[Tensor], training: bool | None
) -> tuple[Tensor, list[Tensor]]:
    if state or path_of(recurrence.declared) != KERNELS:
        return recur_in_keras(recurrence, values, lengths, state, training)
    return recur_in_kernels(recurrence, values, lengths, bool(training)), []


def recur_in_kernels(recurrence: Recurrence, values: Tensor, lengths: Tensor, training: bool) -> Tensor:
    """The kernel keeps what the gradient needs, so each step's gradient is taken before the next step."""
    from seqkit.kernels import recurrence as kernels

    kernels.load_kernels()
    declared, only_last = recurrence.declared, recurrence.only_last
    kernel = kernels.Recurrence(
        declared.cell, values.shape[-1], declared.units, declared.directions, only_last
    )
    shape = [None, *([] if only_last else [values.shape[1]]), declared.units * declared.directions]

    def forward(values: Any, lengths: Any, *weights: Any) -> Any:
        return kernel.forward(values, lengths, weights, for_backward=training)

    def backward(d_outputs: Any) -> Any:
        return kernel.backward(d_outputs, of_values=recurrence.after_weights)

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def apply(values: Tensor, *weights: Tensor) -> tuple[Tensor, Any]:
        outputs = tf.numpy_function(forward, [values, lengths, *weights], tf.float32)
        outputs.set_shape(shape)

        def gradient(d_outputs: Tensor) -> list[Tensor]:
            d_values, *d_weights = tf.numpy_function(backward, [d_outputs], [tf.float32] * (1 + len(weights)))
            for found, given in zip([d_values, *d_weights], [values, *weights], strict=True):
                found.set_shape(given.shape)
            return [d_values if recurrence.after_weights else None, *d_weights]

        return outputs, gradient

    weights = [weight for layer in recurrence.directions for weight in layer.trainable_weights]
    return apply(values, *(tf.convert_to_tensor(weight.value) for weight in weights))
