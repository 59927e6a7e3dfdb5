"""A recurrent layer in one or two directions, made of stock Keras layers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import keras
from keras import ops

from seqkit.network.steps import Tensor, last_step, reverse
from seqkit.recipe.layers import Recurrent

STOCK = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU, "rnn": keras.layers.SimpleRNN}


@dataclass(frozen=True)
class Recurrence:
    declared: Recurrent
    directions: list[Any]  # the forward layer, then the backward one
    only_last: bool  # answers with each direction's own final state, and not with every step
    after_weights: bool  # some earlier layer learns from the gradient of its input

    @classmethod
    def build(
        cls,
        declared: Recurrent,
        name: str,
        features: int,
        only_last: bool,
        after_weights: bool,
        seeds: Iterator[int],
    ) -> Self:
        directions = [
            STOCK[declared.cell](  # an LSTM's forget bias starts at 1 by Keras's default
                declared.units,
                activation=declared.activation,
                recurrent_dropout=declared.recurrent_dropout,
                kernel_initializer=keras.initializers.GlorotUniform(next(seeds)),
                recurrent_initializer=keras.initializers.Orthogonal(seed=next(seeds)),
                seed=next(seeds),
                return_sequences=True,
                return_state=True,
                name=name + suffix,
            )
            for suffix in ("", "_backward")[: declared.directions]
        ]
        for layer in directions:
            layer.build((None, None, features))
        return cls(declared, directions, only_last, after_weights)

    @property
    def states(self) -> int:
        return 2 if self.declared.cell == "lstm" else 1


# (recurrence, values, lengths, state or none, training) → (outputs, the state after the last step given)
Recur = Callable[[Recurrence, Tensor, Tensor, list[Tensor], bool | None], tuple[Tensor, list[Tensor]]]


def recur_in_keras(
    recurrence: Recurrence, values: Tensor, lengths: Tensor, state: list[Tensor], training: bool | None
) -> tuple[Tensor, list[Tensor]]:
    """The definition that every faster way is tested against. On a GPU, Keras hands it to cuDNN."""
    forward, *backward = recurrence.directions
    outputs, *state = forward(values, initial_state=state or None, training=training)
    answers = [last_step(outputs, lengths) if recurrence.only_last else outputs]
    for layer in backward:
        outputs = layer(reverse(values, lengths), training=training)[0]
        answers.append(last_step(outputs, lengths) if recurrence.only_last else reverse(outputs, lengths))
    return (ops.concatenate(answers, axis=-1) if backward else answers[0]), state
