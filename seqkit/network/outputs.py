"""The layers between the chain and a head's answer."""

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
        """Its values and the targets, in whatever form makes the loss cheapest."""
        return self(flow.values, adapted), targets


class ForecastLayer(OutputLayer):
    """Gives (batch, 3, horizon, channels): the forecast, and how far its interval reaches either way."""

    def __init__(self, asked: Quantiles, blueprint: Blueprint, name: str, seeds: Iterator[int]) -> None:
        self.asked, self.channels = asked, len(asked.least_spread)
        self.rows = blueprint.rows_per_example
        own = self.channels // self.rows
        super().__init__(3 * asked.horizon * own, name, seeds)
        if asked.shortcut:
            self.shortcut = keras.layers.Dense(
                asked.horizon, kernel_initializer="zeros", name=f"{name}_shortcut"
            )
            self.layers.append(self.shortcut)
        if FUTURE in blueprint.inputs:
            self.context = dense(FUTURE_UNITS, f"{name}_context", seeds)
            self.ahead = dense(FUTURE_UNITS, f"{name}_future", seeds)
            self.effect = keras.layers.Dense(3 * own, kernel_initializer="zeros", name=f"{name}_effect")
            self.layers += [self.context, self.ahead, self.effect]

    def __call__(self, hidden: Tensor, adapted: Adapted) -> Tensor:
        asked, shape = self.asked, (-1, self.channels, 3, self.asked.horizon)
        raw = ops.reshape(self.dense(hidden), shape)
        if FUTURE in adapted.others:  # each step ahead is adjusted by what is known of it, given the past
            ahead = repeat_rows(self.ahead(adapted.others[FUTURE]), self.rows)
            mixed = ops.relu(ahead + ops.expand_dims(self.context(hidden), 1))
            raw += ops.reshape(ops.transpose(self.effect(mixed), (0, 2, 1)), shape)
        if asked.shortcut:  # a linear forecast from the window, which the chain only has to correct
            window = adapted.values[:, :, : self.channels // self.rows]
            shortfall = ops.expand_dims(asked.window - adapted.lengths, 1)
            aligned = padding.pick(window, ops.maximum(padding.positions(window) - shortfall, 0))
            linear = self.shortcut(ops.reshape(ops.transpose(aligned, (0, 2, 1)), (-1, asked.window)))
            raw += ops.pad(
                ops.reshape(linear, (-1, self.channels, 1, asked.horizon)), ((0, 0), (0, 0), (0, 2), (0, 0))
            )
        return ops.transpose(raw, (0, 2, 3, 1))
