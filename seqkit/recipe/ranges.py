"""A range such as `32..256` in place of a number, which only `seqkit tune` reads."""

import math
from dataclasses import dataclass

from seqkit.errors import UserError, listed, quoted
from seqkit.recipe.numerals import number_or_text

# These change neither the examples nor what the validation loss means.
RANGED_KEYS = (
    *("train.learning_rate", "train.batch_size", "train.weight_decay", "train.clip_norm", "train.epochs"),
    "head.smoothing",
)

Ends = tuple[float, float]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool
    log: bool  # whether doubling is the same step anywhere in it

    @property
    def middle(self) -> float:
        return self.tidied(math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2)

    def tidied(self, value: float) -> float:
        """As someone would write it in a recipe."""
        return min(max(round(value) if self.whole else float(f"{value:.3g}"), self.low), self.high)


Ranges = dict[str, Range]  # by dotted key, or by a name from `argument_name`


def argument_name(chain: str, index: int, argument: str) -> str:
    """`layers.1.units` is the units of the first layer. Nested layers count in the order of writing."""
    return f"{chain}.{index + 1}.{argument}"


def read_ends(value: object) -> Ends | None:
    """None for anything but two numbers with `..` between them."""
    if not isinstance(value, str):
        return None
    low, _, high = (number_or_text(part.strip()) for part in value.partition(".."))
    return None if isinstance(low, str) or isinstance(high, str) else (low, high)


def range_between(ends: Ends, *, whole: bool, share: bool) -> Range:
    """Each end is a valid value. A share, such as a dropout rate, is never on a scale of ratios."""
    low, high = ends
    if low >= high:
        raise UserError(f"a range goes from a lower number to a higher, but this is {low:g}..{high:g}.")
    kind = int if whole else float
    return Range(kind(low), kind(high), whole, log=low > 0 and not share)


def only_for_tune(text: str) -> str:
    return f"{quoted(text)} is a range. Search it with `seqkit tune`, or write one number."


def not_searched(key: str) -> str:
    shapes_data = key.startswith(("data.", "adapter."))
    reason = ", since `seqkit tune` prepares the data once for all trials" if shapes_data else ""
    return (
        f"this key cannot be a range{reason}. Write one number. "
        f"Ranges go in the brackets of layers, and in {listed(RANGED_KEYS)}."
    )
