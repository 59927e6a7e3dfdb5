"""The pretrained forecaster as a member of a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from seqkit.data.spans import FUTURE, INPUTS
from seqkit.network.adapter import repeat_rows
from seqkit.network.forecaster.model import Forecast, PretrainedForecaster, forecast_loss
from seqkit.network.heads import Ctc, Head
from seqkit.network.members import Feed
from seqkit.network.padding import Tensor, gather_steps
from seqkit.network.recurrence import Recur
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import plan
from seqkit.recipe.member_names import PRETRAINED
from seqkit.tasks.heads import Blueprint, Quantiles, series_count
from seqkit.tasks.members import PretrainedMember


class Pretrained:
    """Forecasts each target as a row of its own, from its history and the other inputs."""

    def __init__(self, blueprint: Blueprint) -> None:
        head, spec = blueprint.head, blueprint.members[PRETRAINED]
        assert isinstance(head, Quantiles) and isinstance(spec, PretrainedMember)
        self.spec, self.window, self.horizon, self.channels = (
            spec,
            head.window,
            head.horizon,
            series_count(head),
        )
        self.plan = plan(spec.seasons, head.window, head.horizon)
        self.forecaster = PretrainedForecaster(f"{PRETRAINED}_")
        self.forecaster.load_weights()
        self.layers = self.forecaster.layers

    def estimate(self, head: Head[Any], feed: Feed, recur: Recur) -> Tensor:
        forecast = self._forecast(feed, recur)
        rows = ops.concatenate([forecast.quantiles, ops.expand_dims(forecast.mean, 2)], axis=2)
        if FUTURE in feed and not self.spec.known:  # Keras refuses a model with an input that nothing reads
            rows += repeat_rows(feed[FUTURE][:, :, :1], self.channels) * 0.0
        return ops.transpose(
            ops.reshape(rows, (-1, self.channels, self.horizon, len(LEVELS) + 1)), (0, 2, 1, 3)
        )

    def loss(
        self, head: Head[Any], feed: Feed, targets: Tensor, training: bool, recur: Recur, ctc: Ctc
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        targets = _row_per_channel(targets, self.horizon)
        missing = ops.isnan(targets)
        losses = forecast_loss(self._forecast(feed, recur, training), ops.where(missing, 0.0, targets))
        return ops.sum(ops.where(missing, 0.0, losses)), ops.sum(1 - ops.cast(missing, "float32")), []

    def _forecast(self, feed: Feed, recur: Recur, training: bool | None = None) -> Forecast:
        spec, window, channels = self.spec, self.window, self.channels
        steps = ops.expand_dims(feed["lengths"], 1) + np.arange(-window, 0, dtype="int32")
        inputs = gather_steps(feed[INPUTS], ops.maximum(steps, 0))  # now padded on the left
        real = repeat_rows(ops.cast(ops.clip(steps + 1, 0, 1), "float32"), channels)
        observed = real
        if spec.gaps:
            flagged = np.array([target in spec.gaps for target in range(channels)], "float32")
            flags = _features(inputs, [spec.gaps.get(target, 0) for target in range(channels)]) * flagged
            observed = real * (1 - _row_per_channel(flags, window))
            observed += real * (1 - ops.max(observed, axis=1, keepdims=True))  # all missing: read as filled
        known = past = None
        if spec.known:
            before, ahead = zip(*spec.known, strict=True)
            known = ops.concatenate([_features(inputs, before), _features(feed[FUTURE], ahead)], axis=1)
            known = repeat_rows(known, channels)
        if spec.past:
            past = repeat_rows(_features(inputs, spec.past), channels)
        values = _row_per_channel(inputs[:, :, :channels], window) * observed
        return self.forecaster(values, observed, self.plan, recur, known=known, past=past, training=training)


def _features(values: Tensor, indices: Sequence[int]) -> Tensor:
    return ops.take(values, np.array(indices, "int32"), axis=2)


def _row_per_channel(values: Tensor, steps: int) -> Tensor:
    """Turns (batch, steps, channels) into (batch × channels, steps)."""
    return ops.reshape(ops.transpose(values, (0, 2, 1)), (-1, steps))
