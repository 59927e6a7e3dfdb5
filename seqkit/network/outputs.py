"""The output layers, which turn the chain's output into a head's logits or raw values."""

from collections.abc import Iterator
from typing import Any

import keras
from keras import ops

from seqkit.data.spans import FUTURE
from seqkit.network import padding
from seqkit.network.adapter import Adapted, repeat_rows
from seqkit.network.blocks import dense
from seqkit.network.flow import Flow
from seqkit.network.padding import Tensor
from seqkit.tasks.heads import Blueprint, Quantiles

FUTURE_UNITS = 32


class OutputLayer:
    """The bare `dense` that ends a chain."""

    def __init__(self, width: int, name: str, seeds: Iterator[int]) -> None:
        self.dense = dense(width, name, seeds)
        self.layers: list[Any] = [self.dense]

    def __call__(self, hidden: Tensor, adapted: Adapted) -> Tensor:
        return self.dense(hidden)

    def for_loss(self, flow: Flow, adapted: Adapted, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Returns its outputs and the targets, in the form that makes the loss cheapest."""
        return self(flow.values, adapted), targets


class ForecastLayer(OutputLayer):
    """Returns (batch, 3, horizon, channels): the forecast, and its interval's offset below and above."""

    def __init__(self, spec: Quantiles, blueprint: Blueprint, name: str, seeds: Iterator[int]) -> None:
        self.spec, self.channels = spec, len(spec.least_spread)
        self.rows = blueprint.rows_per_example
        per_row = self.channels // self.rows
        super().__init__(3 * spec.horizon * per_row, name, seeds)
        if spec.shortcut:
            self.shortcut = keras.layers.Dense(
                spec.horizon, kernel_initializer="zeros", name=f"{name}_shortcut"
            )
            self.layers.append(self.shortcut)
        if FUTURE in blueprint.inputs:
            self.context = dense(FUTURE_UNITS, f"{name}_context", seeds)
            self.future = dense(FUTURE_UNITS, f"{name}_future", seeds)
            self.effect = keras.layers.Dense(3 * per_row, kernel_initializer="zeros", name=f"{name}_effect")
            self.layers += [self.context, self.future, self.effect]

    def __call__(self, hidden: Tensor, adapted: Adapted) -> Tensor:
        spec, shape = self.spec, (-1, self.channels, 3, self.spec.horizon)
        raw = ops.reshape(self.dense(hidden), shape)
        if FUTURE in adapted.auxiliary:  # adjust each step ahead by its future covariates, given the past
            future = repeat_rows(self.future(adapted.auxiliary[FUTURE]), self.rows)
            mixed = ops.relu(future + ops.expand_dims(self.context(hidden), 1))
            raw += ops.reshape(ops.transpose(self.effect(mixed), (0, 2, 1)), shape)
        if spec.shortcut:  # a linear forecast from the window, which the chain only has to correct
            window = adapted.values[:, :, : self.channels // self.rows]
            shortfall = ops.expand_dims(spec.window - adapted.lengths, 1)
            aligned = padding.gather_steps(window, ops.maximum(padding.positions(window) - shortfall, 0))
            linear = self.shortcut(ops.reshape(ops.transpose(aligned, (0, 2, 1)), (-1, spec.window)))
            raw += ops.pad(
                ops.reshape(linear, (-1, self.channels, 1, spec.horizon)), ((0, 0), (0, 0), (0, 2), (0, 0))
            )
        return ops.transpose(raw, (0, 2, 3, 1))
