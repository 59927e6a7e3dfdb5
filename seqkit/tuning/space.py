"""The search space, and the recipe for a choice of hyperparameters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import count
from operator import attrgetter
from typing import Any, get_args

from seqkit.recipe.keys import Recipe
from seqkit.recipe.layers import Layer, Nested, Recurrent, flattened
from seqkit.recipe.loading import CHAINS
from seqkit.recipe.notation import format_chain, parse_chain
from seqkit.recipe.ranges import RANGED_KEYS, Range, Ranges, argument_name

# Every default range includes these, so that a search can leave a poor recipe far behind.
TYPICAL_LEARNING_RATES = {"adam": (1e-3, 2e-2), "rmsprop": (1e-3, 2e-2), "sgd": (1e-2, 0.3)}
TYPICAL_BATCH_SIZE, TYPICAL_UNITS, MAX_DECAY, MAX_DROPOUT = 32, 64, 0.3, 0.5
DROPOUTS = ("rate", "dropout", "recurrent_dropout")

Settings = dict[str, Any]  # hyperparameters: a value for each range


@dataclass(frozen=True)
class Space:
    recipe: Recipe  # with every default filled in
    ranges: Ranges

    @property
    def start(self) -> Settings:
        """The recipe's own values, which the first trial takes."""
        values = {key: attrgetter(key)(self.recipe) for key in RANGED_KEYS}
        values |= {name: getattr(layer, argument) for name, layer, argument in _arguments(self.recipe)}
        return {name: values[name] for name in self.ranges}

    def recipe_with(self, settings: Settings) -> Recipe:
        changes: dict[str, Any] = {}
        for key in settings.keys() & RANGED_KEYS:
            section, name = key.split(".")
            keys = changes.get(section, getattr(self.recipe, section))
            changes[section] = keys.model_copy(update={name: settings[key]})
        for key, chain in _chains(self.recipe):
            changes[key] = format_chain(_apply(chain, key, settings, count()))
        return self.recipe.model_copy(update=changes)


def ranges_around(recipe: Recipe) -> Ranges:
    """Returns default ranges, for a recipe that states none."""
    train = recipe.train
    rate, batch, (slow, fast) = train.learning_rate, train.batch_size, TYPICAL_LEARNING_RATES[train.optimizer]
    ranges = {
        "train.learning_rate": Range(min(rate / 2, slow), max(rate * 2, fast), whole=False, log=True),
        "train.batch_size": Range(min(-(-batch // 2), TYPICAL_BATCH_SIZE), batch * 2, whole=True, log=True),
        "train.weight_decay": Range(0.0, max(train.weight_decay, MAX_DECAY), whole=False, log=False),
    }
    for name, layer, argument in _arguments(recipe):
        value = getattr(layer, argument)
        if isinstance(layer, Recurrent) and argument == "units":
            _, limit = get_args(fields(layer)[0].type)
            widest = min(max(value * 2, TYPICAL_UNITS), limit.most)
            ranges[name] = Range(min(-(-value // 2), TYPICAL_UNITS), widest, whole=True, log=True)
        elif argument in DROPOUTS and value:
            ranges[name] = Range(0.0, max(value, MAX_DROPOUT), whole=False, log=False)
    return ranges


def _apply(chain: Iterable[Layer], key: str, settings: Settings, indexes: Iterator[int]) -> Iterator[Layer]:
    for layer, index in zip(chain, indexes, strict=False):
        names = {field.name: argument_name(key, index, field.name) for field in fields(layer)}
        given = {argument: settings[name] for argument, name in names.items() if name in settings}
        if isinstance(layer, Nested):
            given["chains"] = tuple(tuple(_apply(one, key, settings, indexes)) for one in layer.chains)
        yield replace(layer, **given)


def _chains(recipe: Recipe) -> Iterator[tuple[str, list[Layer]]]:
    return ((key, parse_chain(text)) for key in CHAINS if (text := getattr(recipe, key)))


def _arguments(recipe: Recipe) -> Iterator[tuple[str, Layer, str]]:
    for key, chain in _chains(recipe):
        for index, layer in enumerate(flattened(chain)):
            for field in fields(layer):
                yield argument_name(key, index, field.name), layer, field.name
