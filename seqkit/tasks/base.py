"""What every task has. `protocols.py` has what a task may add."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.base import Encoder, Fields
from seqkit.data.encoders.registry import StoredEncoder
from seqkit.data.layouts.base import TaskLayout
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import INPUTS, Array, Examples
from seqkit.errors import UserError, listed
from seqkit.recipe.chain import check_size, complete
from seqkit.recipe.keys import Recipe
from seqkit.recipe.notation import parse_chain
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.heads import Blueprint, Decoded, Head
from seqkit.tasks.inference import Graph, in_batches
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.predictors import NetworkPredictor, Predictor
from seqkit.tasks.scores import Scores


@dataclass(frozen=True)
class Task(ABC):
    """An instance holds all that was fitted besides the weights, and is stored in `run.json`."""

    name: ClassVar[str]
    task_layout: ClassVar[TaskLayout]
    data_keys: ClassVar[frozenset[str]]  # those that it takes besides the files and the layout
    predict_options: ClassVar[frozenset[str]] = frozenset()
    learns_test_rows: ClassVar[bool] = True  # in the last fit, once they have been scored

    schema: Schema
    encoders: dict[str, StoredEncoder]  # by the name of the input that each makes

    @property
    def encoder(self) -> Encoder:
        """That of the main sequence."""
        return self.encoders[INPUTS]

    @classmethod
    @abstractmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> tuple[Self, Recipe]:
        """The task, fitted on the training rows, and the recipe with defaults for data, adapter and head."""

    @abstractmethod
    def head(self, recipe: Recipe) -> Head: ...

    @abstractmethod
    def examples(self, rows: Rows) -> tuple[Examples, Array]:
        """All that can be learned from or scored, and the part that each belongs to."""

    @abstractmethod
    def with_defaults(self, recipe: Recipe, train: Examples) -> Recipe:
        """The recipe with defaults for its layers and its training."""

    @abstractmethod
    def baselines(self, train: Examples) -> list[Baseline]: ...

    @abstractmethod
    def score(self, model: Predictor, examples: Examples, rows: Rows) -> Scores: ...

    @abstractmethod
    def predictions_with_targets(self, model: Predictor, examples: Examples, rows: Rows) -> pl.DataFrame: ...

    @abstractmethod
    def predict(self, model: Predictor, rows: Rows, options: PredictOptions) -> pl.DataFrame: ...

    @property
    def first_prediction_column(self) -> str:
        """In `predictions_with_targets`, the columns before it hold the keys and the true values."""
        return "prediction"

    def predictor(self, graph: Graph) -> NetworkPredictor:
        return NetworkPredictor(graph, in_batches)

    def epoch_sample(self, train: Examples) -> Examples:
        """The examples of an epoch, in which some may stand more than once."""
        return train

    def for_fine_tuning(self, earlier: Self) -> tuple[Self, bool]:
        """The task with the fitted state that `earlier`'s weights need, and if its output layer fits."""
        return self, True

    def before_training(self, blueprint: Blueprint, train: Examples, rows: Rows) -> Self:
        """The task with what it fits on the training examples. It may refuse a network that cannot learn."""
        return self

    def augment(self, batch: Examples, random: np.random.Generator) -> Examples:
        """A training batch under `adapter.augment`."""
        inputs = {name: self.encoders[name].augment(spans, random) for name, spans in batch.inputs.items()}
        return replace(batch, inputs=inputs)

    def calibrated(self, model: Predictor, validation: Examples) -> Self:
        """The task with whatever its head takes from the trained network's validation outputs."""
        return self

    def export_fields(self) -> Fields:
        """For `model.json`: what a program needs to read the outputs, and no more of the user's data."""
        return {}

    def blueprint(self, recipe: Recipe) -> Blueprint:
        assert recipe.layers
        head, inputs = self.head(recipe), {name: encoder.spec for name, encoder in self.encoders.items()}
        if recipe.decoder and not isinstance(head, Decoded):
            raise UserError(f"this key has no meaning for {self.name}. Remove it.", key="decoder")
        tokens, embedding = inputs[INPUTS].is_tokens, recipe.adapter.embedding
        chain = complete(parse_chain(recipe.layers), head.form, tokens=tokens, embedding=embedding)
        check_size(chain, inputs[INPUTS].size, head.outputs)
        return Blueprint(inputs, recipe.adapter, chain, head, recipe.train.seed, recipe.head.ensemble)


def only_target(task: str, schema: Schema) -> str:
    if len(schema.targets) > 1:
        problem = f"{task} predicts one column, but found {listed(schema.targets)}."
        raise UserError(f"{problem} Train a run for each.", key="data.target")
    [target] = schema.targets
    return target
