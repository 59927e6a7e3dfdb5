"""The adapter, the chain and the head as one network.

It is one function of `keras.ops`. Called on a backend's tensors it trains; called on symbolic ones
it gives the stock Keras model that is saved, and the graph that is exported.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, zip_longest
from typing import Any

import keras
import numpy as np
from keras import ops

from seqkit.network.adapter import Adapted, adapt, adapted_features
from seqkit.network.blocks import Block, Flow, Place, build
from seqkit.network.heads import Head, Output, build_head
from seqkit.network.recurrence import Recur, recur_in_keras
from seqkit.network.steps import Tensor
from seqkit.recipe.layers import Pool
from seqkit.tasks import heads
from seqkit.tasks.heads import Blueprint


class Member:
    """One copy of the chain, with its output layer. An ensemble has several."""

    def __init__(self, blueprint: Blueprint, head: Head, prefix: str, seeds: Iterator[int]) -> None:
        vocabulary = blueprint.reads if isinstance(blueprint.reads, int) else 0
        features = adapted_features(blueprint)
        self.blocks: list[Block] = []
        for number, (layer, following) in enumerate(zip_longest(blueprint.chain, blueprint.chain[1:]), 1):
            name, before_last_step = f"{prefix}{layer.name}_{number}", following == Pool("last")
            after_weights = any(block.learns for block in self.blocks)
            place = Place(name, features, vocabulary, head.causal, before_last_step, after_weights, seeds)
            self.blocks.append(build(layer, place))
            features = self.blocks[-1].features
        self.output = head.output_layer(f"{prefix}output", seeds)

    @property
    def layers(self) -> list[Any]:
        return [layer for block in self.blocks for layer in block.layers] + self.output.layers

    def __call__(
        self, adapted: Adapted, future: Tensor, state: list[Tensor], training: bool | None, recur: Recur
    ) -> tuple[Tensor, list[Tensor]]:
        flow = Flow(adapted.values, adapted.lengths, training, recur, [])
        next_state: list[Tensor] = []
        for block in self.blocks:
            flow.state = state[len(next_state) :][: len(block.state_shapes)]
            block.apply(flow)
            next_state += flow.state if state else []
        return self.output(flow.values, adapted, future), next_state


class Network:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint, self.head = blueprint, build_head(blueprint)
        seeds = count(int(np.random.default_rng(blueprint.seed).integers(1, 2**30)))
        prefixes = ["", *(f"member_{number}_" for number in range(2, blueprint.members + 1))]
        self.members = [Member(blueprint, self.head, prefix, seeds) for prefix in prefixes]
        self.trace()  # builds the weights

    @property
    def layers(self) -> list[Any]:
        return [layer for member in self.members for layer in member.layers]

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
        self,
        inputs: Tensor,
        lengths: Tensor,
        targets: Tensor,
        training: bool,
        recur: Recur,
        future: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        """The summed loss, and how many targets it sums. Members learn apart, and are judged together."""
        adapted = adapt(self.blueprint, inputs, lengths)
        raws = [member(adapted, future, [], training, recur)[0] for member in self.members]
        totals = []
        for raw in raws if training else [_mean(raws)]:
            losses, counts = self.head.losses(Output(raw, inputs, adapted, training), targets)
            totals.append(ops.sum(ops.where(counts, losses, 0.0)))
        return _mean(totals), ops.sum(ops.cast(counts, "float32"))

    def trace(self, recur: Recur = recur_in_keras) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """The symbolic inputs and outputs, by name. A causal network takes a state, and needs no lengths."""
        reads, head = self.blueprint.reads, self.head
        if isinstance(reads, int):
            inputs = keras.Input((None,), dtype="int32", name="inputs")
        else:
            inputs = keras.Input((head.window, reads.features), name="inputs")
        lengths = keras.Input((), dtype="int32", name="lengths")
        future = keras.Input(head.future_shape, name="future") if head.future_shape else None
        shapes = [shape for block in self.members[0].blocks for shape in block.state_shapes if head.causal]
        state = [keras.Input(shape, name=f"state_{number}") for number, shape in enumerate(shapes)]
        adapted = adapt(self.blueprint, inputs, lengths)
        results = [member(adapted, future, state, None, recur) for member in self.members]
        answer = head.answer(Output(_mean([raw for raw, _ in results]), inputs, adapted, training=False))
        taken = [inputs, *(state if head.causal else [lengths]), *([] if future is None else [future])]
        given = {f"next_state_{number}": tensor for number, tensor in enumerate(results[0][1])}
        return {tensor.name: tensor for tensor in taken}, {"outputs": answer, **given}

    def keras_model(self) -> Any:
        """A lone input or output is a tensor, and several are a list."""
        taken, given = (list(tensors.values()) for tensors in self.trace())
        return keras.Model(taken if taken[1:] else taken[0], given if given[1:] else given[0], name="seqkit")


def count_parameters(layers: list[Any]) -> int:
    return sum(int(np.prod(weight.shape)) for layer in layers for weight in layer.trainable_weights)


def _mean(tensors: list[Tensor]) -> Tensor:
    first, *others = tensors
    return sum(others, first) / len(tensors) if others else first
