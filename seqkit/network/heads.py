"""For each head: its output layer, what the network answers, and the loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from keras import ops

from seqkit.data.spans import INPUTS
from seqkit.network import padding
from seqkit.network.adapter import Adapted, fitted_units, floats
from seqkit.network.chain import Chain
from seqkit.network.outputs import ForecastLayer, OutputLayer
from seqkit.network.padding import Tensor
from seqkit.network.tokens import DecoderLayer, TokenLayer
from seqkit.tasks import heads

NO_FLOOR = float(np.finfo("float32").min)

Ctc = Callable[[Tensor, Tensor, Tensor], Tensor]  # logits, frames and targets → each example's loss


def ctc_in_keras(logits: Tensor, frames: Tensor, targets: Tensor) -> Tensor:
    """The definition that the CPU kernel is tested against."""
    tokens = ops.count_nonzero(targets >= 0, axis=1)
    return ops.ctc_loss(ops.maximum(targets, heads.BLANK), logits, tokens, frames, heads.BLANK)


@dataclass(frozen=True)
class Output:
    raw: Tensor  # the output layer's values
    feed: dict[str, Tensor]  # the inputs and their `lengths`, before the adapter
    adapted: Adapted
    lengths: Tensor  # after the chain
    training: bool
    ctc: Ctc = ctc_in_keras


class Head(ABC):
    width: int
    tied = False  # its output layer is the chain's embedding
    carries_state = False  # from each training batch to the next

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return OutputLayer(self.width, name, seeds)

    @abstractmethod
    def answer(self, output: Output) -> Tensor: ...

    @abstractmethod
    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The loss of each target, and whether it counts. A whole number is -1 where there is no target."""


class Labels(Head):
    def __init__(self, asked: heads.Labels, blueprint: heads.Blueprint) -> None:
        self.asked, self.width = asked, asked.count

    def answer(self, output: Output) -> Tensor:
        return ops.softmax(output.raw / self.asked.temperature)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        labels = targets[:, 0]  # negative for one that training never saw
        logits = output.raw
        if output.training and self.asked.repeats:  # so that repeats do not bend the probabilities
            logits += np.log(self.asked.repeats, dtype="float32")
        return _cross_entropy(labels, logits, self.asked.smoothing * output.training)


class Numbers(Head):
    def __init__(self, asked: heads.Numbers, blueprint: heads.Blueprint) -> None:
        self.width, self.units, self.loss = asked.scaling.features, fitted_units(asked.scaling), asked.loss
        self.bounds = asked.bounds

    def answer(self, output: Output) -> Tensor:
        answer = self.units.unscale(output.raw)
        if not self.bounds:
            return answer
        floors, ceilings = _limits(self.bounds, self.width)
        return ops.minimum(ops.maximum(answer, floors), ceilings)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        scaled, present = _present(self.units.scale(targets[:, 0]))
        return _distance(scaled - output.raw, self.loss), present


class Quantiles(Head):
    """The whole horizon at once. The interval's ends are distances from the forecast, so never cross it."""

    def __init__(self, asked: heads.Quantiles, blueprint: heads.Blueprint) -> None:
        self.asked, self.blueprint = asked, blueprint
        self.width, self.channels = asked.outputs, len(asked.least_spread)
        self.by_window = blueprint.adapter.scaling == "window"

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return ForecastLayer(self.asked, self.blueprint, name, seeds)

    def answer(self, output: Output) -> Tensor:
        forecast, below, above = self._parts(output)
        widening, units = self.asked.widening, output.adapted.units
        assert units
        answers = [
            units.unscale(end) for end in (forecast, forecast - below * widening, forecast + above * widening)
        ]
        if any(self.asked.never_negative):
            lowest = ops.min(output.feed[INPUTS][:, :, : self.channels], axis=1, keepdims=True)
            floors = floats([0.0 if bound else NO_FLOOR for bound in self.asked.never_negative])
            floor = ops.where(ops.less(lowest, 0.0), NO_FLOOR, floors)
            answers = [ops.maximum(answer, floor) for answer in answers]
        if self.asked.bounds:
            own = output.feed[INPUTS][:, :, : self.channels]
            floors, ceilings = _limits(self.asked.bounds, self.channels)
            passed = [
                ops.max(padding.zero_padding(beyond, output.feed["lengths"]), axis=1, keepdims=True)
                for beyond in (ops.subtract(floors, own), own - ceilings)
            ]
            floor = ops.where(ops.less(-passed[0], 0.0), NO_FLOOR, floors)
            ceiling = ops.where(ops.less(-passed[1], 0.0), -NO_FLOOR, ceilings)
            answers = [ops.minimum(ops.maximum(answer, floor), ceiling) for answer in answers]
        return ops.concatenate([ops.expand_dims(answer, 3) for answer in answers], axis=3)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        forecast, below, above = self._parts(output)
        assert output.adapted.units
        scaled, present = _present(output.adapted.units.scale(targets))
        error = scaled - forecast
        miss = ops.stop_gradient(error)  # the interval follows the forecast, and does not pull on it
        tail = (1 - heads.INTERVAL) / 2
        pinball = tail * (below + above) + ops.relu(miss - above) + ops.relu(-miss - below)
        losses, units = _distance(error, self.asked.loss) + pinball, output.adapted.units
        # In logarithms, errors also compare across series unscaled. Weigh them halfway between the two.
        if self.by_window and any(units.knee):
            weights = ops.sqrt(units.spread) / ops.mean(ops.sqrt(units.spread), axis=0, keepdims=True)
            losses *= ops.where(floats(units.knee) > 0, weights, 1.0)
        return losses, present

    def _parts(self, output: Output) -> tuple[Tensor, Tensor, Tensor]:
        """Each (batch, horizon, channels), in scaled units."""
        raw = output.raw
        return raw[:, 0], ops.softplus(raw[:, 1]), ops.softplus(raw[:, 2])


class StepLabels(Head):
    def __init__(self, asked: heads.StepLabels | heads.NextToken, blueprint: heads.Blueprint) -> None:
        self.width, self.smoothing = asked.outputs, asked.smoothing

    def answer(self, output: Output) -> Tensor:
        return padding.zero_padding(ops.log_softmax(output.raw), output.lengths)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        return _cross_entropy(targets, output.raw, self.smoothing * output.training)


class NextToken(StepLabels):
    def __init__(self, asked: heads.NextToken, blueprint: heads.Blueprint) -> None:
        super().__init__(asked, blueprint)
        self.asked, self.tied, self.carries_state = asked, asked.tied, asked.carry_state

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return TokenLayer(self.asked, chain, name, seeds)

    def answer(self, output: Output) -> Tensor:
        return ops.log_softmax(output.raw)


class Decoded(StepLabels):
    def __init__(self, asked: heads.Decoded, blueprint: heads.Blueprint) -> None:
        super().__init__(asked.tokens, blueprint)
        self.asked, self.width = asked, asked.outputs

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return DecoderLayer(self.asked, name, seeds)

    def answer(self, output: Output) -> Tensor:
        return padding.zero_padding(output.raw, output.lengths)


class Aligned(Head):
    def __init__(self, asked: heads.Aligned, blueprint: heads.Blueprint) -> None:
        self.width = asked.size

    def answer(self, output: Output) -> Tensor:
        return padding.zero_padding(ops.log_softmax(output.raw), output.lengths)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A text that does not fit in its frames does not count."""
        repeats = ops.logical_and(targets[:, 1:] == targets[:, :-1], targets[:, 1:] >= 0)
        needed = ops.count_nonzero(targets >= 0, axis=1) + ops.count_nonzero(repeats, axis=1)
        return output.ctc(output.raw, output.lengths, targets), needed <= output.lengths


HEADS: dict[type, Callable[[Any, heads.Blueprint], Head]] = {
    heads.Labels: Labels,
    heads.Numbers: Numbers,
    heads.Quantiles: Quantiles,
    heads.StepLabels: StepLabels,
    heads.NextToken: NextToken,
    heads.Decoded: Decoded,
    heads.Aligned: Aligned,
}


def build_head(blueprint: heads.Blueprint) -> Head:
    return HEADS[type(blueprint.head)](blueprint.head, blueprint)


def _limits(bounds: dict[int, heads.Limits], count: int) -> tuple[Tensor, Tensor]:
    """Each target's floor and ceiling."""
    floors, ceilings = np.array([bounds.get(at, (None, None)) for at in range(count)], "float32").T
    return np.nan_to_num(floors, nan=NO_FLOOR / 2), np.nan_to_num(ceilings, nan=-NO_FLOOR / 2)


def _cross_entropy(labels: Tensor, logits: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    known = ops.maximum(labels, 0)
    if not smoothing:
        return ops.sparse_categorical_crossentropy(known, logits, from_logits=True), labels >= 0
    count = ops.shape(logits)[-1]
    wanted = ops.one_hot(known, count) * (1 - smoothing) + smoothing / ops.cast(count, "float32")
    return ops.categorical_crossentropy(wanted, logits, from_logits=True), labels >= 0


def _present(targets: Tensor) -> tuple[Tensor, Tensor]:
    missing = ops.isnan(targets)
    return ops.where(missing, 0.0, targets), ops.logical_not(missing)


def _distance(error: Tensor, loss: str) -> Tensor:
    return ops.square(error) if loss == "squared" else ops.abs(error)
