"""The regression on lags and inputs, with an effect for each value of the categories that are embedded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.encoders.scaling import InputSpec
from seqkit.data.spans import FUTURE, INPUTS, Array, Examples
from seqkit.tasks.forecasting.baselines.base import last_steps
from seqkit.tasks.forecasting.baselines.regression import LagRegression
from seqkit.tasks.forecasting.baselines.regressors import RECENT

MAX_VALUES = 200_000  # that the effects are fitted to
PRIOR_VALUES = 20  # with no effect, which shrink that of a rare category
MAX_RESIDUAL = 3  # spreads


@dataclass(frozen=True)
class CategoryRegression(LagRegression):
    coded: Array  # (categories, 2): whether each is in `future`, and its feature there or in the main input
    effects: Array  # (categories, codes, channels), in units of a series' recent spread

    def forecast(self, examples: Examples) -> Array:
        codes = _codes(examples, self.coded, self.horizon)
        effect = sum(effects[each] for effects, each in zip(self.effects, codes, strict=True))
        return np.asarray(super().forecast(examples) + effect * _spread(examples, len(self.weights)))


def with_categories(model: LagRegression, train: Examples, specs: Mapping[str, InputSpec]) -> LagRegression:
    """Fits each category's effects in turn, as the shrunken means of what is still unexplained."""
    coded = [(name == FUTURE, at) for name, spec in specs.items() for at in spec.coded_features]
    if not coded:
        return model
    channels, size = len(model.weights), max(size for spec in specs.values() for size in spec.codes)
    train = train[subsample(len(train), max(MAX_VALUES // (model.horizon * channels), 1))]
    errors, spread = train.targets.padded() - model.forecast(train), _spread(train, channels)
    usable = ~np.isnan(errors) & (spread > 0)
    residuals = np.divide(errors, spread, np.zeros(errors.shape), where=usable)
    residuals = residuals.clip(-MAX_RESIDUAL, MAX_RESIDUAL)
    # Only the differences between categories count: the regression has chosen the level that all share.
    residuals -= residuals.sum(axis=(0, 1)) / np.maximum(usable.sum(axis=(0, 1)), 1)
    effects = np.zeros((len(coded), size, channels), np.float32)
    for effect, codes in zip(effects, _codes(train, np.array(coded), model.horizon), strict=True):
        counts = np.zeros_like(effect)
        np.add.at(counts, codes, usable)
        np.add.at(effect, codes, residuals * usable)
        effect[1:] /= counts[1:] + PRIOR_VALUES
        effect[0] = 0  # an unknown value
        residuals -= effect[codes]
    return CategoryRegression(**vars(model), coded=np.array(coded), effects=effects)


def _codes(examples: Examples, coded: Array, horizon: int) -> Iterator[Array]:
    """Yields each category's (examples, horizon) codes: those of the steps ahead, or else the origin's."""
    for ahead, feature in coded.tolist():
        spans = examples.inputs[FUTURE if ahead else INPUTS]
        codes = spans.values[last_steps(spans, horizon if ahead else 1), feature].astype(np.int64)
        yield np.broadcast_to(codes, (len(examples), horizon))


def _spread(examples: Examples, channels: int) -> Array:
    recent = examples.main.values[last_steps(examples.main, RECENT), :channels]
    return np.asarray(np.abs(recent - recent.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True))
