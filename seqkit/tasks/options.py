"""The options of `predict`, such as `--beam`. Each task names those that it takes."""

from dataclasses import asdict, dataclass
from numbers import Integral, Real

from seqkit.errors import UserError

OPTION_RANGES = {
    "length": (0, 10_000_000),
    "temperature": (0, 100),
    "top_k": (1, 10_000_000),
    "top_p": (0.001, 1),
    "samples": (1, 1_000_000),
    "threshold": (0, 1),
    "beam": (1, 64),
    "seed": (0, 2**64),
}


@dataclass(frozen=True)
class PredictOptions:
    length: int | None = None
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    samples: int | None = None
    seed: int | None = None
    threshold: float | None = None
    beam: int | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in OPTION_RANGES.items():
            if (value := getattr(self, name)) is None:
                continue
            option, whole = f"--{name.replace('_', '-')}", self.__annotations__[name] == int | None
            if not isinstance(value, Integral if whole else Real):
                raise UserError(f"{option} is {value!r}, but must be a {'whole ' * whole}number.")
            if not low <= getattr(self, name) <= high:
                raise UserError(f"{option} is {value}, but must be from {low} to {high:,}.")

    def refuse_inapplicable(self, applicable: frozenset[str], task: str) -> None:
        for name, value in asdict(self).items():
            if value is not None and name not in applicable:
                raise UserError(f"--{name.replace('_', '-')} has no meaning for {task}. Leave it out.")
