"""What every task is."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
import polars as pl

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.augmentation import augment
from seqkit.data.encoders.future_covariates import FutureEncoding
from seqkit.data.encoders.media import MediaEncoding
from seqkit.data.encoders.registry import Encoding
from seqkit.data.encoders.text import TextEncoding
from seqkit.data.rows import Rows
from seqkit.data.schema import Needs, Schema
from seqkit.data.spans import Array, Examples
from seqkit.errors import UserError, listed
from seqkit.recipe.chain import Form, check_size, complete
from seqkit.recipe.keys import Recipe
from seqkit.recipe.notation import parse_chain
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.export_spec import Fields
from seqkit.tasks.heads import Blueprint, Decoded, Head
from seqkit.tasks.inference import Graph, Model, in_batches
from seqkit.tasks.plots.held_out import HeldOut
from seqkit.tasks.plots.kinds import Plot
from seqkit.tasks.prediction_table import ends_in_order
from seqkit.tasks.scores import Scores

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
        for name, (least, most) in OPTION_RANGES.items():
            if (value := getattr(self, name)) is None:
                continue
            option, whole = f"--{name.replace('_', '-')}", self.__annotations__[name] == int | None
            if not isinstance(value, Integral if whole else Real):
                raise UserError(f"{option} is {value!r}, but must be a {'whole ' * whole}number.")
            if not least <= getattr(self, name) <= most:
                raise UserError(f"{option} is {value}, but must be from {least} to {most:,}.")


@dataclass(frozen=True)
class Task(ABC):
    """An instance holds all that was fitted besides the weights, and is stored in `run.json`."""

    name: ClassVar[str]
    needs: ClassVar[Needs]
    data_keys: ClassVar[frozenset[str]]  # those that it takes besides the files and the layout
    predict_options: ClassVar[frozenset[str]] = frozenset()

    schema: Schema
    encoding: Encoding

    @classmethod
    @abstractmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> tuple[Self, Recipe]:
        """The task as fitted on the training rows, and the recipe with its data, adapter and head settled."""

    @abstractmethod
    def head(self, recipe: Recipe) -> Head: ...

    @abstractmethod
    def examples(self, rows: Rows) -> tuple[Examples, Array]:
        """All that can be learned from or scored, and the part that each belongs to."""

    @abstractmethod
    def with_defaults(self, recipe: Recipe, train: Examples) -> Recipe:
        """The recipe with its layers and its training settled."""

    @abstractmethod
    def baselines(self, train: Examples) -> list[Baseline]: ...

    @abstractmethod
    def score(self, model: Model, examples: Examples, rows: Rows) -> Scores: ...

    @abstractmethod
    def predictions_with_targets(self, model: Model, examples: Examples, rows: Rows) -> pl.DataFrame: ...

    @abstractmethod
    def predict(self, graph: Graph, rows: Rows | None, options: PredictOptions) -> pl.DataFrame: ...

    @abstractmethod
    def held_out_plots(self, held: HeldOut) -> list[Plot]:
        """For the report. They stay small and quick however many examples there are."""

    @abstractmethod
    def prediction_plots(self, answers: pl.DataFrame, rows: Rows | None) -> list[Plot]:
        """For `predict --plot`: what `predict` answered for these rows."""

    @abstractmethod
    def described(self) -> Fields:
        """What a program needs to read an export's outputs. It holds no more of the user's data than that."""

    def model(self, graph: Graph) -> Model:
        """The network, answering in the same form as the baselines."""
        return lambda examples: in_batches(graph, examples)

    def prediction_inputs(self, rows: Rows) -> Examples:
        """What `predict` asks the network, in the order of its answers. They need no targets."""
        inputs = self.encoding.encode(rows)[ends_in_order(rows, every_row=False)]
        return Examples(inputs, inputs)

    def prediction_inputs_of(self, scored: Examples) -> Examples:
        """The same for scored examples, where one of those holds several answers."""
        return scored

    @property
    def known_ahead(self) -> FutureEncoding | None:
        """How the `future` of its examples is encoded, if they have one."""
        return None

    @property
    def steps_ahead(self) -> int:
        """How many steps the network answers for at once. The server's limits count them."""
        return 1

    def tokens_to_write(self, options: PredictOptions) -> int:
        """For each prompt, where the options decide that. The server's limits count them."""
        return 0

    def share_memory(self, rows: Rows, examples: Examples) -> Rows:
        """The same rows, sharing with `examples` any array that both hold."""
        return rows

    def epoch_sample(self, train: Examples) -> Examples:
        """The examples of an epoch, in which some may stand more than once."""
        return train

    def continuing(self, earlier: Self) -> tuple[Self, bool]:
        """With what else `earlier`'s weights depend on, and whether its output layer still fits."""
        return self, True

    def sized_by(self, train: Examples) -> Self:
        """The task with whatever it takes from its training examples, which `fit` has not seen."""
        return self

    def check(self, blueprint: Blueprint, train: Examples, rows: Rows) -> None:  # noqa: B027 (optional)
        """Refuses or notes what this network cannot learn from."""

    def augment(self, batch: Examples, random: np.random.Generator) -> Examples:
        """A training batch under `adapter.augment`."""
        assert isinstance(self.encoding, MediaEncoding)
        return replace(batch, inputs=augment(batch.inputs, self.encoding.medium == "line", random))

    def calibrated(self, model: Model, validation: Examples) -> Self:
        """The task with whatever its head takes from the trained network's validation answers."""
        return self

    def calibrated_baseline(self, last_fit: Baseline, first_fit: Baseline, validation: Examples) -> Baseline:
        """Like the network, a baseline is calibrated as it was before it learned from the validation rows."""
        return last_fit

    def can_judge(self, some: Examples, examples: Examples, rows: Rows) -> bool:
        """Whether some of the examples can be scored by the metric that decides for them all."""
        return bool(len(some))

    def example_needs(self) -> str:
        """What to tell someone whose file has nothing to score."""
        return "An example needs a target."

    def kept_rows(self, rows: Rows) -> pl.DataFrame | None:
        """The rows that `predict` reads when it is given no file."""
        return None

    def check_options(self, options: PredictOptions) -> None:
        for name, value in asdict(options).items():
            if value is not None and name not in self.predict_options:
                raise UserError(f"--{name.replace('_', '-')} has no meaning for {self.name}. Leave it out.")

    def lookback(self) -> int | None:
        """How many earlier rows of its sequence a stream must keep. None if the answer reads them all."""
        return None

    def remembered(self) -> list[list[int]] | None:
        """The shapes of what a stream keeps for `predict` beside those rows, as `Past.state`."""
        return None

    def check_carried(self, blueprint: Blueprint) -> None:
        """Refuses a network whose state cannot stand for all the earlier rows."""
        if blueprint.head.form is Form.FRAMES:
            raise self.whole_only(
                "it writes one text for all the steps", "train it with each sequence as one row"
            )
        if reason := blueprint.why_no_steps:
            forwards = "layers that only read forwards, such as `lstm(64) → dense`, and `scaling: standard`"
            window = ", or with data.window" if "window" in self.data_keys else ""
            raise self.whole_only(reason, f"train it with {forwards}{window}")

    @classmethod
    def only_target(cls, schema: Schema) -> str:
        if len(schema.targets) > 1:
            problem = f"{cls.name} predicts one column, but found {listed(schema.targets)}."
            raise UserError(f"{problem} Train a run for each.", key="data.target")
        [target] = schema.targets
        return target

    def nothing_to_predict(self) -> UserError:
        text = ', or --text "..."' if isinstance(self.encoding, TextEncoding) else ""
        return UserError(f"there is nothing to predict for. Give a file after the run{text}.")

    @staticmethod
    def whole_only(reason: str, remedy: str) -> UserError:
        problem = f"this model must see the whole sequence, since {reason}."
        return UserError(f"{problem} Use seqkit predict or, to stream, {remedy}.")

    def blueprint(self, recipe: Recipe) -> Blueprint:
        assert recipe.layers
        head, reads = self.head(recipe), self.encoding.reads
        if recipe.decoder and not isinstance(head, Decoded):
            raise UserError(f"this key has no meaning for {self.name}. Remove it.", key="decoder")
        tokens, embedding = isinstance(reads, int), recipe.adapter.embedding
        chain = complete(parse_chain(recipe.layers), head.form, tokens=tokens, embedding=embedding)
        check_size(chain, reads if isinstance(reads, int) else reads.features, head.outputs)
        return Blueprint(reads, recipe.adapter, chain, head, recipe.train.seed, recipe.head.ensemble)
