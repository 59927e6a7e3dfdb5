"""For each head: its output layer, its prediction, and its loss (cross-entropy, pinball, CTC and others)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from keras import ops

from seqkit.data.spans import INPUTS
from seqkit.network import padding
from seqkit.network.adapter import Adapted, fitted_scaler, float32
from seqkit.network.chain import Chain
from seqkit.network.outputs import DecoderLayer, ForecastLayer, OutputLayer, TokenLayer
from seqkit.network.padding import Tensor
from seqkit.tasks import heads

NO_FLOOR = float(np.finfo("float32").min)

Ctc = Callable[[Tensor, Tensor, Tensor], Tensor]  # (logits, frames, targets) → each example's loss
Spec = TypeVar("Spec", bound=heads.Head)


def ctc_in_keras(logits: Tensor, frames: Tensor, targets: Tensor) -> Tensor:
    """Returns the CTC loss. It is the reference that the CPU kernel is tested against."""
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


class Head(ABC, Generic[Spec]):
    tied = False  # weight tying: its output layer is the chain's embedding
    carries_state = False  # from each training batch to the next

    def __init__(self, spec: Spec, blueprint: heads.Blueprint) -> None:
        self.spec, self.blueprint, self.width = spec, blueprint, spec.size

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return OutputLayer(self.width, name, seeds)

    @abstractmethod
    def predict(self, output: Output) -> Tensor: ...

    @abstractmethod
    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each target's loss, and a mask of the targets that count. A missing label is -1."""


class Labels(Head[heads.Labels]):
    def predict(self, output: Output) -> Tensor:
        return ops.softmax(output.raw / self.spec.temperature)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        labels = targets[:, 0]  # negative for a label that training never saw
        logits = output.raw
        if output.training and self.spec.repeats:  # logit adjustment, to undo oversampling's bias
            logits += np.log(self.spec.repeats, dtype="float32")
        return _cross_entropy(labels, logits, self.spec.smoothing * output.training)


class Numbers(Head[heads.Numbers]):
    def predict(self, output: Output) -> Tensor:
        prediction = fitted_scaler(self.spec.scaling).unscale(output.raw)
        if not self.spec.bounds:
            return prediction
        floors, ceilings = _limits(self.spec.bounds, self.width)
        return ops.minimum(ops.maximum(prediction, floors), ceilings)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        scaled, present = _mask_missing(fitted_scaler(self.spec.scaling).scale(targets[:, 0]))
        return _regression_loss(scaled - output.raw, self.spec.loss), present


class Quantiles(Head[heads.Quantiles]):
    """Forecasts the whole horizon at once. The interval's ends are offsets from it, so never cross it."""

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return ForecastLayer(self.spec, self.blueprint, name, seeds)

    def predict(self, output: Output) -> Tensor:
        forecast, below, above = self._split(output)
        widening, scaler, channels = self.spec.widening, output.adapted.scaler, heads.series_count(self.spec)
        assert scaler
        scaled = forecast, forecast - below * widening, forecast + above * widening
        quantiles = [scaler.unscale(value) for value in scaled]
        if any(self.spec.never_negative):
            lowest = ops.min(output.feed[INPUTS][:, :, :channels], axis=1, keepdims=True)
            floors = float32([0.0 if bound else NO_FLOOR for bound in self.spec.never_negative])
            floor = ops.where(ops.less(lowest, 0.0), NO_FLOOR, floors)
            quantiles = [ops.maximum(value, floor) for value in quantiles]
        if self.spec.bounds:
            series = output.feed[INPUTS][:, :, :channels]
            floors, ceilings = _limits(self.spec.bounds, channels)
            overshoot = [
                ops.max(padding.zero_padding(excess, output.feed["lengths"]), axis=1, keepdims=True)
                for excess in (ops.subtract(floors, series), series - ceilings)
            ]
            floor = ops.where(ops.less(-overshoot[0], 0.0), NO_FLOOR, floors)
            ceiling = ops.where(ops.less(-overshoot[1], 0.0), -NO_FLOOR, ceilings)
            quantiles = [ops.minimum(ops.maximum(value, floor), ceiling) for value in quantiles]
        return ops.concatenate([ops.expand_dims(value, 3) for value in quantiles], axis=3)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        forecast, below, above = self._split(output)
        assert output.adapted.scaler
        scaled, present = _mask_missing(output.adapted.scaler.scale(targets))
        error = scaled - forecast
        residual = ops.stop_gradient(error)  # the interval's loss must not move the forecast
        tail = (1 - heads.INTERVAL) / 2
        pinball = tail * (below + above) + ops.relu(residual - above) + ops.relu(-residual - below)
        losses, scaler = _regression_loss(error, self.spec.loss) + pinball, output.adapted.scaler
        # On a log scale, errors compare across series without scaling too. Weigh them halfway between.
        if self.blueprint.adapter.scaling == "window" and any(scaler.knee):
            weights = ops.sqrt(scaler.spread) / ops.mean(ops.sqrt(scaler.spread), axis=0, keepdims=True)
            losses *= ops.where(float32(scaler.knee) > 0, weights, 1.0)
        return losses, present

    def _split(self, output: Output) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the forecast and the interval's offsets, each (batch, horizon, channels) and scaled."""
        raw = output.raw
        return raw[:, 0], ops.softplus(raw[:, 1]), ops.softplus(raw[:, 2])


class StepLabels(Head[heads.StepLabels]):
    def predict(self, output: Output) -> Tensor:
        return padding.zero_padding(ops.log_softmax(output.raw), output.lengths)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        return _cross_entropy(targets, output.raw, self.spec.smoothing * output.training)


class NextToken(Head[heads.NextToken]):
    def __init__(self, spec: heads.NextToken, blueprint: heads.Blueprint) -> None:
        super().__init__(spec, blueprint)
        self.tied, self.carries_state = spec.tied, spec.carry_state

    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return TokenLayer(self.spec, chain, name, seeds)

    def predict(self, output: Output) -> Tensor:
        return ops.log_softmax(output.raw)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        return _cross_entropy(targets, output.raw, self.spec.smoothing * output.training)


class Decoded(Head[heads.Decoded]):
    def output_layer(self, chain: Chain, name: str, seeds: Iterator[int]) -> OutputLayer:
        return DecoderLayer(self.spec, name, seeds)

    def predict(self, output: Output) -> Tensor:
        return padding.zero_padding(output.raw, output.lengths)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        return _cross_entropy(targets, output.raw, self.spec.tokens.smoothing * output.training)


class Aligned(Head[heads.Aligned]):
    def predict(self, output: Output) -> Tensor:
        return padding.zero_padding(ops.log_softmax(output.raw), output.lengths)

    def losses(self, output: Output, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the CTC loss. A transcript that does not fit in its frames does not count."""
        repeats = ops.logical_and(targets[:, 1:] == targets[:, :-1], targets[:, 1:] >= 0)
        needed = ops.count_nonzero(targets >= 0, axis=1) + ops.count_nonzero(repeats, axis=1)
        return output.ctc(output.raw, output.lengths, targets), needed <= output.lengths


HEADS: dict[type, type[Head[Any]]] = {
    heads.Labels: Labels,
    heads.Numbers: Numbers,
    heads.Quantiles: Quantiles,
    heads.StepLabels: StepLabels,
    heads.NextToken: NextToken,
    heads.Decoded: Decoded,
    heads.Aligned: Aligned,
}


def build_head(blueprint: heads.Blueprint) -> Head[Any]:
    return HEADS[type(blueprint.head)](blueprint.head, blueprint)


def _limits(bounds: dict[int, heads.Limits], count: int) -> tuple[Tensor, Tensor]:
    """Returns each target's lower and upper bound."""
    floors, ceilings = np.array([bounds.get(index, (None, None)) for index in range(count)], "float32").T
    return np.nan_to_num(floors, nan=NO_FLOOR / 2), np.nan_to_num(ceilings, nan=-NO_FLOOR / 2)


def _cross_entropy(labels: Tensor, logits: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    known = ops.maximum(labels, 0)
    if not smoothing:
        return ops.sparse_categorical_crossentropy(known, logits, from_logits=True), labels >= 0
    count = ops.shape(logits)[-1]
    smoothed = ops.one_hot(known, count) * (1 - smoothing) + smoothing / ops.cast(count, "float32")
    return ops.categorical_crossentropy(smoothed, logits, from_logits=True), labels >= 0


def _mask_missing(targets: Tensor) -> tuple[Tensor, Tensor]:
    missing = ops.isnan(targets)
    return ops.where(missing, 0.0, targets), ops.logical_not(missing)


def _regression_loss(error: Tensor, loss: str) -> Tensor:
    return ops.square(error) if loss == "squared" else ops.abs(error)
