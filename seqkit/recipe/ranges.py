"""A search range such as `32..256` in place of a number, which only `seqkit tune` reads."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqkit.errors import UserError, listed, quoted
from seqkit.recipe.numerals import number_or_text
from seqkit.recipe.schema import accepted_types
from seqkit.recipe.values import build_recipe

# These change neither the examples nor what the validation loss means.
RANGED_KEYS = (
    *("train.learning_rate", "train.batch_size", "train.weight_decay", "train.clip_norm", "train.epochs"),
    "head.smoothing",
)

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool
    log: bool  # whether it is sampled on a log scale

    @property
    def middle(self) -> float:
        return self.round_value(math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2)

    def round_value(self, value: float) -> float:
        """Rounds to an integer or to three significant digits, within the range."""
        return min(max(round(value) if self.whole else float(f"{value:.3g}"), self.low), self.high)


Ranges = dict[str, Range]  # by dotted key, or by a name from `argument_name`


def argument_name(chain: str, index: int, argument: str) -> str:
    """Returns a name such as `layers.1.units`. Nested layers are numbered in the order written."""
    return f"{chain}.{index + 1}.{argument}"


def parse_bounds(value: object) -> Bounds | None:
    """Returns the bounds of `LOW..HIGH`, or None for any other value."""
    if not isinstance(value, str):
        return None
    low, _, high = (number_or_text(part.strip()) for part in value.partition(".."))
    return None if isinstance(low, str) or isinstance(high, str) else (low, high)


def range_between(bounds: Bounds, *, whole: bool, share: bool, key: str = "layers") -> Range:
    """Builds a range from valid bounds. A share, such as a dropout rate, is never on a log scale."""
    low, high = bounds
    if low >= high:
        problem = f"a range goes from a lower number to a higher, but this is {low:g}..{high:g}."
        raise UserError(problem, key=key)
    kind = int if whole else float
    return Range(kind(low), kind(high), whole, log=low > 0 and not share)


def tune_only_message(text: str) -> str:
    return f"{quoted(text)} is a range. Search it with `seqkit tune`, or write one number."


def parse_key_range(key: str, value: Any, tuning: bool) -> Range | None:
    """Returns the range that a numeric key is set to, or None if its value is not a range."""
    types, bounds = accepted_types(key), parse_bounds(value)
    if not bounds or not {int, float} & set(types):
        return None
    if key not in RANGED_KEYS:
        shapes_data = key.startswith(("data.", "adapter."))
        reason = ", since `seqkit tune` prepares the data once for all trials" if shapes_data else ""
        advice = f"Write one number. Ranges go in the brackets of layers, and in {listed(RANGED_KEYS)}."
        raise UserError(f"this key cannot be a range{reason}. {advice}", key=key)
    if not tuning:
        raise UserError(tune_only_message(value), key=key)
    for bound in bounds:  # each must be a valid value of the key
        build_recipe({"task": "", "data.train": Path(), key: bound})
    return range_between(bounds, whole=int in types, share=key == "head.smoothing", key=key)
