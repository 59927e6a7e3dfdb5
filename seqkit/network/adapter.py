"""From the user's units to what the chain reads, and back."""

from dataclasses import dataclass, field, replace

import numpy as np
from keras import ops

from seqkit.data.encoders.scaling import Scaling
from seqkit.data.spans import INPUTS
from seqkit.network import padding
from seqkit.network.padding import Tensor
from seqkit.tasks.heads import Blueprint, Quantiles, series_of

FURTHEST = 1000.0  # spreads from the mean; one wild value must not overflow the network


@dataclass(frozen=True)
class Units:
    """How some features are scaled: `(compress(value) - level) / spread`, as `Scaling` defines it."""

    knee: list[float]
    level: Tensor
    spread: Tensor

    def scale(self, values: Tensor) -> Tensor:
        return (compress(values, self.knee) - self.level) / self.spread

    def unscale(self, scaled: Tensor) -> Tensor:
        values = scaled * self.spread + self.level
        if not any(self.knee):
            return values
        knee = floats(self.knee)
        return ops.where(knee > 0, ops.sinh(ops.clip(values, -60.0, 60.0)) * knee, values)


def floats(values: list[float]) -> Tensor:
    return np.array(values, "float32")


def compress(values: Tensor, knees: list[float]) -> Tensor:
    if not any(knees):
        return values
    knee = floats(knees)
    return ops.where(knee > 0, ops.arcsinh(values / np.where(knee > 0, knee, np.float32(1))), values)


def fitted_units(scaling: Scaling, features: slice = slice(None)) -> Units:
    level = floats(scaling.network_mean[features].tolist())
    return Units(scaling.knee[features], level, floats(scaling.spread[features]))


@dataclass(frozen=True)
class Adapted:
    values: Tensor
    lengths: Tensor
    units: Units | None = None  # of the channels that are forecast
    others: dict[str, Tensor] = field(default_factory=dict)  # the further inputs, scaled


def adapt(blueprint: Blueprint, feed: dict[str, Tensor]) -> Adapted:
    """Each input's branch. The keys of `adapter` shape the main one, and the others are standardised."""
    others = {
        name: fitted_units(spec.scaling).scale(feed[name]) if spec.scaling else feed[name]
        for name, spec in blueprint.inputs.items()
        if name != INPUTS
    }
    return replace(_main_branch(blueprint, feed[INPUTS], feed["lengths"]), others=others)


def _main_branch(blueprint: Blueprint, inputs: Tensor, lengths: Tensor) -> Adapted:
    """An empty sequence becomes one step of nothing, because cuDNN takes no empty row."""
    at_least_one = ops.maximum(lengths, 1)
    scaling = blueprint.inputs[INPUTS].scaling
    if scaling is None:
        return Adapted(inputs, at_least_one)
    channels = series_of(blueprint.head) or scaling.features  # those that `adapter.scaling` is about
    own = inputs if channels == scaling.features else inputs[:, :, :channels]
    units = _own_units(blueprint, scaling, own, at_least_one)
    parts = [units.scale(own)]
    if channels < scaling.features:
        parts.append(fitted_units(scaling, slice(channels, None)).scale(inputs[:, :, channels:]))
    if blueprint.adapter.scaling != "none":
        parts = [ops.clip(part, -FURTHEST, FURTHEST) for part in parts]
    filled = ops.reshape(ops.cast(ops.clip(lengths, 0, 1), "float32"), (-1, 1, 1))
    parts = [part * filled for part in parts]
    if blueprint.adapter.shared_channels:
        return Adapted(_row_per_channel(parts), repeat_rows(at_least_one, channels), units)
    return Adapted(ops.concatenate(parts, axis=2) if parts[1:] else parts[0], at_least_one, units)


def _own_units(blueprint: Blueprint, scaling: Scaling, own: Tensor, lengths: Tensor) -> Units:
    fitted = fitted_units(scaling, slice(own.shape[-1]))
    if blueprint.adapter.scaling == "standard":
        return fitted
    if blueprint.adapter.scaling == "none":
        return Units(fitted.knee, np.zeros_like(fitted.level), np.ones_like(fitted.spread))
    least = (
        floats(blueprint.head.least_spread) if isinstance(blueprint.head, Quantiles) else fitted.spread / 100
    )
    values = compress(own, fitted.knee)
    level = ops.expand_dims(padding.mean_over_steps(values, lengths), 1)  # (batch, 1, channels)
    deviation = ops.expand_dims(padding.mean_over_steps(ops.abs(values - level), lengths), 1)
    return Units(fitted.knee, level, deviation * 1.25 + ops.abs(level) * 1e-5 + least)


def _row_per_channel(parts: list[Tensor]) -> Tensor:
    """(batch × channels, steps, 1 + others): each channel alone, beside the inputs that all share."""
    own, *others = parts
    _, window, channels = own.shape
    rows = ops.reshape(ops.transpose(own, (0, 2, 1)), (-1, window, 1))
    return ops.concatenate([rows, repeat_rows(others[0], channels)], axis=2) if others else rows


def repeat_rows(values: Tensor, times: int) -> Tensor:
    if times == 1:
        return values
    rest = tuple(values.shape[1:])
    return ops.reshape(ops.tile(ops.expand_dims(values, 1), (1, times) + (1,) * len(rest)), (-1, *rest))
