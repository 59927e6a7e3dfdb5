"""The adapter, the chain and the head as one network.

It is one function of `keras.ops`. Called on a backend's tensors it trains; called on symbolic ones
it gives the stock Keras model that is saved, and the graph that is exported.
"""

from dataclasses import replace
from itertools import count, zip_longest
from typing import Any

import keras
import numpy as np
from keras import ops

from seqkit.network.adapter import adapt, adapted_features
from seqkit.network.blocks import Block, Flow, Place, build, dense
from seqkit.network.heads import Output, build_head
from seqkit.network.recurrence import Recur, recur_in_keras
from seqkit.network.steps import Tensor
from seqkit.recipe.layers import Pool
from seqkit.tasks import heads
from seqkit.tasks.heads import Blueprint


class Network:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint, self.head = blueprint, build_head(blueprint)
        seeds = count(int(np.random.default_rng(blueprint.seed).integers(1, 2**30)))
        vocabulary = blueprint.reads if isinstance(blueprint.reads, int) else 0
        features = adapted_features(blueprint)
        self.blocks: list[Block] = []
        for number, (layer, following) in enumerate(zip_longest(blueprint.chain, blueprint.chain[1:]), 1):
            name, before_last_step = f"{layer.name}_{number}", following == Pool("last")
            after_weights = any(block.learns for block in self.blocks)
            place = Place(
                name, features, vocabulary, self.head.causal, before_last_step, after_weights, seeds
            )
            self.blocks.append(build(layer, place))
            features = self.blocks[-1].features
        self.output_layer = dense(self.head.width, "output", seeds)
        self.trace()  # builds the weights

    @property
    def layers(self) -> list[Any]:
        return [layer for block in self.blocks for layer in block.layers] + [self.output_layer]

    @property
    def weights(self) -> list[Any]:
        return [weight for layer in self.layers for weight in layer.trainable_weights]

    @property
    def parameters(self) -> int:
        return count_parameters(self.layers)

    def set_head(self, asked: heads.Head) -> None:
        """Takes a head of the same shape with other constants, as calibration gives."""
        self.blueprint = replace(self.blueprint, head=asked)
        self.head = build_head(self.blueprint)

    def loss(
        self, inputs: Tensor, lengths: Tensor, targets: Tensor, training: bool, recur: Recur
    ) -> tuple[Tensor, Tensor]:
        """The summed loss, and how many targets it is the sum of."""
        losses, counts = self.head.losses(self._forward(inputs, lengths, [], training, recur)[0], targets)
        return ops.sum(ops.where(counts, losses, 0.0)), ops.sum(ops.cast(counts, "float32"))

    def trace(self, recur: Recur = recur_in_keras) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The symbolic inputs and outputs, by name. A causal network takes a state, and needs no lengths."""
        reads = self.blueprint.reads
        if isinstance(reads, int):
            inputs = keras.Input((None,), dtype="int32", name="inputs")
        else:
            inputs = keras.Input((self.head.window, reads.features), name="inputs")
        lengths = keras.Input((), dtype="int32", name="lengths")
        shapes = [shape for block in self.blocks for shape in block.state_shapes if self.head.causal]
        state = [keras.Input(shape, name=f"state_{number}") for number, shape in enumerate(shapes)]
        output, next_state = self._forward(inputs, lengths, state, None, recur)
        taken = [inputs, *(state if self.head.causal else [lengths])]
        given = {f"next_state_{number}": tensor for number, tensor in enumerate(next_state)}
        return {tensor.name: tensor for tensor in taken}, {"outputs": self.head.answer(output), **given}

    def keras_model(self) -> Any:
        """A lone input or output is a tensor, and several are a list."""
        taken, given = (list(tensors.values()) for tensors in self.trace())
        return keras.Model(taken if taken[1:] else taken[0], given if given[1:] else given[0], name="seqkit")

    def _forward(
        self, inputs: Tensor, lengths: Tensor, state: list[Tensor], training: bool | None, recur: Recur
    ) -> tuple[Output, list[Tensor]]:
        adapted = adapt(self.blueprint, inputs, lengths)
        flow = Flow(adapted.values, adapted.lengths, training, recur, [])
        next_state: list[Tensor] = []
        for block in self.blocks:
            flow.state = state[len(next_state) :][: len(block.state_shapes)]
            block.apply(flow)
            next_state += flow.state if state else []
        return Output(self.output_layer(flow.values), inputs, adapted), next_state


def count_parameters(layers: list[Any]) -> int:
    return sum(int(np.prod(weight.shape)) for layer in layers for weight in layer.trainable_weights)
