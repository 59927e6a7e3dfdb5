"""What the forecaster's LSTM reads, and the simple forecasts that its decoder mixes.

All are in units of the series' scale and relative to its level, so they mean the same for any series and
season. None reads a step after its origin, so pretraining can forecast from many origins in one pass.
"""

from typing import NamedTuple

from keras import ops

from seqkit.network.forecaster.history import History, Levels, any_of, at, column, levels_of, normalise
from seqkit.network.forecaster.profiles import FAST, LAST, SLOW, Profiles, decayed_means, profiles_of
from seqkit.network.padding import Tensor
from seqkit.pretrained.forecaster.plan import Plan

# The means of `Levels`, by their windows. The last three end a step earlier.
SHORT, LONG, OTHERS, MULTIPLES = slice(0, 1), slice(1, 2), slice(1, 9), slice(2, 6)
SHORT_BEFORE, LONG_BEFORE, STEP_BEFORE = slice(9, 10), slice(10, 11), slice(11, 12)


class Features(NamedTuple):
    """Each is (series, steps, features), where the steps are those read or those forecast."""

    read: Tensor
    padding: Tensor  # (series, 1): how many of the steps read come before the first value
    forecast: Tensor
    components: Tensor  # the simple forecasts: a forecast is the level plus a weighted sum of them
    level: Tensor
    scale: Tensor
    never_negative: Tensor


def features_of(values: Tensor, observed: Tensor, plan: Plan) -> Features:
    history, size = normalise(values, observed)
    levels, profiles = levels_of(history, plan), profiles_of(history, plan)
    past = Profiles(*(at(tensor, plan["read_pairs"]) for tensor in profiles))
    future = Profiles(*(at(tensor, plan["forecast_pairs"]) for tensor in profiles))
    origin = Levels(*(at(tensor, plan["origins"]) for tensor in levels))
    reverting = _bounded(_level_components(history, levels, past, plan) / levels.scale, 12)
    seasonal = _seasonal_components(future, origin.means[:, LONG] - origin.means[:, SHORT])
    components = _join(_join(seasonal, _trends(origin, plan)) / origin.scale, at(reverting, plan["origins"]))
    ones = ops.ones_like(levels.scale[:1, :])
    read = _join(
        _surprises(history, levels, past, plan),
        _bounded(reverting),
        levels.features,
        ones * plan["read_features"],
    )
    forecast = _join(
        _bounded(components),
        _reliability(future, origin.scale),
        origin.features,
        ones * plan["forecast_features"],
    )
    padding = ops.sum(1 - any_of(at(history.counts, plan["read"])), axis=0)
    size = ops.expand_dims(size, 2)
    return Features(
        _series_first(read),
        ops.expand_dims(ops.cast(padding, "int32"), 1),
        _series_first(forecast),
        _series_first(components),
        _series_first(origin.means[:, SHORT] - history.zero) * size,
        _series_first(origin.scale) * size,
        _series_first(origin.never_negative),
    )


def _surprises(history: History, levels: Levels, past: Profiles, plan: Plan) -> Tensor:
    """Describes each step read by how far it lay from each profile's forecast of it."""
    value, seen = (column(at(tensor, plan["read"])) for tensor in (history.values, history.observed))
    before = any_of(column(at(history.counts - history.observed, plan["read"])))
    from_level, has_long = value - levels.means[:, SHORT_BEFORE], any_of(past.cycles[:, 1:])
    from_shape = has_long * (from_level - past.shape[:, :1])
    from_long = has_long * (value - levels.means[:, LONG_BEFORE] - past.shape[:, :1]) - past.swing[:, :1]
    main = _join(value - levels.means[:, STEP_BEFORE], from_level - past.short[:, :1], from_long)
    errors = _join(from_level, from_level - past.short[:, 1:], from_shape, from_shape - past.change[:, :1])
    profiles = _join(*(tensor[:, :1] for tensor in (past.short, past.shape, past.swing, past.change)))
    weight = seen * before / levels.scale
    return _join(
        _bounded(_join(main, errors) * weight),
        ops.log(0.03 + ops.abs(main * weight)) / 2,  # tells small errors from very small ones
        _bounded(_join(profiles, past.spike) / levels.scale),
        _reliability(past, levels.scale),
    )


def _level_components(history: History, levels: Levels, past: Profiles, plan: Plan) -> Tensor:
    """Returns other levels that the series may go on from or return to, relative to the short cycle's."""
    value, seen = (column(at(tensor, plan["read"])) for tensor in (history.values, history.observed))

    def recent(values: Tensor, level: Tensor, weights: Tensor) -> Tensor:
        values, weights = (at(ops.pad(x[:, 0], ((1, 0), (0, 0))), plan["recent"]) for x in (values, weights))
        return decayed_means(values - level, weights, LAST, FAST, SLOW)

    level, has_long = levels.means[:, SHORT], any_of(past.cycles[:, 1:])
    return _join(
        levels.means[:, OTHERS] - level,
        history.zero - level,
        levels.typical_size * levels.never_negative,
        recent(value - past.short[:, :1], level, seen),
        recent(value - past.shape[:, :1] - past.swing[:, :1], levels.means[:, LONG], seen * has_long),
    )


def _seasonal_components(profiles: Profiles, long_level: Tensor) -> Tensor:
    """Returns the main profile, then corrections to it: alike components would be slow to learn."""
    short, shape, swing, change = profiles[:4]
    has_long = any_of(profiles.cycles[:, 1:])
    return _join(
        short[:, :1],
        has_long * (shape[:, :1] - short[:, :1]),
        has_long * (swing[:, :1] + long_level),
        change[:, :1],
        profiles.spike,
        *(variants[:, 1:] - variants[:, :1] for variants in (short, shape, swing, change)),
    )


def _trends(origin: Levels, plan: Plan) -> Tensor:
    """Extends the slope between the last cycle and each longer mean, damped beyond the span behind it."""
    span = ops.maximum(origin.centres[:, SHORT] - origin.centres[:, MULTIPLES], 0.5)
    ahead = -origin.centres[:, SHORT] + plan["targets"]
    return (origin.means[:, SHORT] - origin.means[:, MULTIPLES]) * ahead / (span + ahead / 4)


def _reliability(profiles: Profiles, scale: Tensor) -> Tensor:
    return _join(ops.log(0.05 + profiles.spreads / scale) / 2, ops.log(0.5 + profiles.cycles) / 2)


def _bounded(values: Tensor, limit: float = 3) -> Tensor:
    return values / (1 + ops.abs(values) * (1 / limit))


def _join(*features: Tensor) -> Tensor:
    return ops.concatenate(list(features), axis=1)


def _series_first(values: Tensor) -> Tensor:
    return ops.transpose(values, (2, 0, 1))
