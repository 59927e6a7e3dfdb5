"""What every encoder is."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from pydantic import BaseModel

from seqkit.data.columns import Kind
from seqkit.data.encoders.scaling import Scaling
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Spans
from seqkit.recipe.keys import Recipe


class Encoder(BaseModel, ABC):
    """Turns rows into one input of the network. Its fields are stored in `run.json`."""

    column_kinds: ClassVar[tuple[Kind, ...]] = ()  # it is chosen for a main input of these kinds

    kind: str

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, schema: Schema, recipe: Recipe) -> Self:
        """Learns from the training rows alone."""

    @abstractmethod
    def encode(self, rows: Rows) -> Spans:
        """A span for each row."""

    @property
    @abstractmethod
    def reads(self) -> Scaling | int: ...

    @abstractmethod
    def describe(self) -> str: ...

    def for_fine_tuning(self, rows: Rows, schema: Schema) -> Self:
        """The same encoder for a new training's data, whose lone input column may have another name."""
        return self.model_copy(update={"column": next(iter(schema.inputs))})
