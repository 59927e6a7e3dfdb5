"""The adapter, the chain and the head as one network.

It is one function of `keras.ops`. Called on a backend's tensors it trains; called on symbolic ones
it gives the stock Keras model that is saved, and the graph that is exported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from seqkit.data.encoders.affixes import PIECES
from seqkit.network.adapter import adapt, adapted_features
from seqkit.network.chain import Chain
from seqkit.network.flow import Flow, Memory, Place
from seqkit.network.heads import Ctc, Head, Output, build_head, ctc_in_keras
from seqkit.network.padding import Tensor
from seqkit.network.recurrence import Recur, recur_in_keras
from seqkit.network.tokens import DecoderLayer, TokenLayer
from seqkit.recipe.chain import Form
from seqkit.tasks import heads
from seqkit.tasks.heads import Blueprint


class Traced(NamedTuple):
    """Symbolic tensors, by name."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


class Member:
    """One copy of the chain, with its output layer. An ensemble has several."""

    def __init__(self, blueprint: Blueprint, head: Head, prefix: str, seeds: Iterator[int]) -> None:
        causal = blueprint.head.form is Form.CAUSAL
        self.chain = Chain(
            blueprint.chain, Place(prefix, adapted_features(blueprint), seeds, causal, head.tied)
        )
        self.output = head.output_layer(self.chain, f"{prefix}output", seeds)

    @property
    def layers(self) -> list[Any]:
        return self.chain.layers + self.output.layers


class Network:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint, self.head = blueprint, build_head(blueprint)
        seeds = count(int(np.random.default_rng(blueprint.seed).integers(1, 2**30)))
        prefixes = ["", *(f"member_{number}_" for number in range(2, blueprint.members + 1))]
        self.members = [Member(blueprint, self.head, prefix, seeds) for prefix in prefixes]
        self.whole()  # builds the weights

    @property
    def layers(self) -> list[Any]:
        return [layer for member in self.members for layer in member.layers]

    @property
    def weights(self) -> list[Any]:
        """All of them: trainable, frozen, and moving statistics."""
        return [weight for layer in self.layers for weight in layer.weights]

    @property
    def trainable_weights(self) -> list[Any]:
        return [weight for weight in self.weights if weight.trainable]

    @property
    def moving_statistics(self) -> list[Any]:
        """The weights that a layer updates by itself in training. A frozen layer updates none."""
        return [weight for layer in self.layers if layer.trainable for weight in layer.non_trainable_weights]

    @property
    def seed_states(self) -> list[Any]:
        """The state of each random generator that training draws from."""
        outputs = [self.decoder.output] if self.decoder else [member.output for member in self.members]
        sampling = [output.draws.state for output in outputs if isinstance(output, TokenLayer)]
        weights = set(map(id, self.weights))
        return sampling + [one for layer in self.layers for one in layer.variables if id(one) not in weights]

    @property
    def parameters(self) -> int:
        return count_parameters(self.layers)

    @property
    def widest(self) -> int:
        """The most outputs that it gives for one step."""
        asked = self.blueprint.head
        return (
            1
            if asked.form is Form.POOLED
            else (asked.tokens if isinstance(asked, heads.Decoded) else asked).outputs
        )

    def set_head(self, asked: heads.Head) -> None:
        """Takes a head of the same shape with other constants, as calibration gives."""
        self.blueprint = replace(self.blueprint, head=asked)
        self.head = build_head(self.blueprint)

    @property
    def decoder(self) -> DecoderLayer | None:
        output = self.members[0].output
        return output if isinstance(output, DecoderLayer) else None

    def loss(
        self,
        inputs: Tensor,
        lengths: Tensor,
        targets: Tensor,
        training: bool,
        recur: Recur,
        future: Tensor = None,
        state: Sequence[Tensor] = (),
        ctc: Ctc = ctc_in_keras,
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The summed loss, how many targets it sums, and the next state.

        Members learn apart, and are judged together.
        """
        adapted, raws, totals = adapt(self.blueprint, inputs, lengths), [], []
        for member in self.members:
            flow = member.chain(Flow(adapted.values, adapted.lengths, training, recur, list(state)))
            raw, wanted = member.output.for_loss(flow, adapted, future, targets)
            raws.append(raw)
        for raw in raws if training else [_mean(raws)]:
            output = Output(raw, inputs, adapted, flow.lengths, training, ctc)
            losses, counts = self.head.losses(output, wanted)
            totals.append(ops.sum(ops.where(counts, losses, 0.0)))
        return _mean(totals), ops.sum(ops.cast(counts, "float32")), flow.state

    def trace(self, recur: Recur = recur_in_keras) -> Traced:
        """All but a decoder. A causal network takes a state, and needs no lengths."""
        head, form, inputs = self.head, self.blueprint.head.form, self._inputs()
        lengths = keras.Input((), dtype="int32", name="lengths")
        future = keras.Input(head.future_shape, name="future") if head.future_shape else None
        state = _state_inputs(self.members[0].chain.state_shapes) if form is Form.CAUSAL else []
        adapted, raws = adapt(self.blueprint, inputs, lengths), []
        for member in self.members:
            flow = member.chain(Flow(adapted.values, adapted.lengths, None, recur, state))
            raws.append(member.output(flow.values, adapted, future))
        answer = head.answer(Output(_mean(raws), inputs, adapted, flow.lengths, False, input_lengths=lengths))
        taken = [
            inputs,
            *(state if form is Form.CAUSAL else [lengths]),
            *([] if future is None else [future]),
        ]
        frames = {"frames": flow.lengths} if form is Form.FRAMES else {}
        return Traced(_by_name(taken), {"outputs": answer, **frames, **_next(flow.state)})

    def trace_steps(self, recur: Recur = recur_in_keras) -> Traced:
        """From the steps since its state, to the answer after each. See `Blueprint.why_no_steps`."""
        inputs, each = self._inputs(), len(shapes := self.members[0].chain.state_shapes)
        state, raws, next_state = _state_inputs(shapes * len(self.members)), [], []
        lengths = ops.sum(
            ops.ones_like(inputs if len(inputs.shape) == 2 else inputs[:, :, 0], "int32"), axis=1
        )
        adapted = adapt(self.blueprint, inputs, lengths)
        for number, member in enumerate(self.members):
            own = state[number * each :][:each]
            flow = member.chain(Flow(adapted.values, adapted.lengths, None, recur, own, stepping=True))
            raws.append(member.output(flow.values, adapted, None))
            next_state += flow.state
        answer = self.head.answer(Output(_mean(raws), inputs, adapted, lengths, training=False))
        return Traced(_by_name([inputs, *state]), {"outputs": answer, **_next(next_state)})

    def trace_decoder(self, recur: Recur = recur_in_keras) -> Traced:
        """From the tokens since its state, and the encoder's frames, to the tokens that follow each."""
        tokens, lengths, frames = self._decoder_inputs()
        state, outputs = self._decode(tokens, Memory(frames, lengths), recur)
        return Traced(_by_name([tokens, lengths, frames, *state]), outputs)

    def trace_attention(self, recur: Recur = recur_in_keras) -> Traced | None:
        """As the decoder, to each token's weights over the frames: the mean of its attention layers'."""
        if self.decoder is None:
            return None
        (tokens, lengths, frames), chain = self._decoder_inputs(), self.decoder.chain
        state = _state_inputs(chain.state_shapes)
        weights = list(chain(Flow(tokens, None, None, recur, state, Memory(frames, lengths))).attended)
        return (
            Traced(_by_name([tokens, lengths, frames, *state]), {"outputs": _mean(weights)})
            if weights
            else None
        )

    def whole(self) -> Traced:
        traced = self.trace()
        if self.decoder is None:
            return traced
        tokens = keras.Input((None,), dtype="int32", name="tokens")
        state, outputs = self._decode(tokens, Memory(*traced.outputs.values()), recur_in_keras)
        return Traced(traced.inputs | _by_name([tokens, *state]), outputs)

    def keras_model(self) -> Any:
        """A lone input or output is a tensor, and several are a list."""
        taken, given = (list(tensors.values()) for tensors in self.whole())
        return keras.Model(taken if taken[1:] else taken[0], given if given[1:] else given[0], name="seqkit")

    def _inputs(self) -> Tensor:
        if not isinstance(reads := self.blueprint.reads, int):
            return keras.Input((self.head.window, reads.features), name="inputs")
        return keras.Input(
            (None, PIECES) if self.blueprint.adapter.spelling else (None,), dtype="int32", name="inputs"
        )

    def _decoder_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        return (
            keras.Input((None,), dtype="int32", name="inputs"),
            keras.Input((), dtype="int32", name="lengths"),
            keras.Input((None, self.head.width), name="memory"),
        )

    def _decode(self, tokens: Tensor, memory: Memory, recur: Recur) -> tuple[list[Tensor], dict[str, Tensor]]:
        assert self.decoder
        state = _state_inputs(self.decoder.chain.state_shapes)
        flow = self.decoder.chain(Flow(tokens, None, None, recur, state, memory))
        return state, {"outputs": ops.log_softmax(self.decoder.output(flow.values)), **_next(flow.state)}


def _state_inputs(shapes: list[tuple[int, ...]]) -> list[Tensor]:
    return [keras.Input(shape, name=f"state_{number}") for number, shape in enumerate(shapes)]


def _next(state: list[Tensor]) -> dict[str, Tensor]:
    return {f"next_state_{number}": tensor for number, tensor in enumerate(state)}


def _by_name(tensors: list[Tensor]) -> dict[str, Tensor]:
    return {tensor.name: tensor for tensor in tensors}


def count_parameters(layers: list[Any]) -> int:
    return sum(int(np.prod(weight.shape)) for layer in layers for weight in layer.weights)


def _mean(tensors: list[Tensor]) -> Tensor:
    first, *others = tensors
    return sum(others, first) / len(tensors) if others else first
