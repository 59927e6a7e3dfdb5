"""The shape, type and scaling of a network's input."""

from dataclasses import dataclass
from typing import Self

from seqkit.data.encoders.scaling import Scaling


@dataclass(frozen=True)
class InputSpec:
    size: int  # the features of a step, or the tokens in a vocabulary
    step_shape: tuple[int, ...] = ()  # a token may be several ids
    scaling: Scaling | None = None  # tokens have none

    @classmethod
    def of_features(cls, scaling: Scaling) -> Self:
        return cls(scaling.features, (scaling.features,), scaling)

    @property
    def is_tokens(self) -> bool:
        return self.scaling is None

    @property
    def dtype(self) -> str:
        return "int32" if self.is_tokens else "float32"
