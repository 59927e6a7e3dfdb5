"""A sequence in, one label out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from seqkit.data.dataset import Dataset
from seqkit.data.rows import TRAIN, Rows
from seqkit.data.schema import Needs
from seqkit.data.spans import Array, Examples
from seqkit.data.vocabulary import Vocabulary
from seqkit.errors import UserError, counted, listed, quoted
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.baselines.linear import classifiers
from seqkit.tasks.defaults import settled
from seqkit.tasks.heads import Labels, Model
from seqkit.tasks.per_sequence import PerSequence
from seqkit.tasks.scores import Scores, less_of

MOST_PROBABILITY_COLUMNS = 20
UNSEEN = -1


@dataclass(frozen=True)
class Classification(PerSequence):
    name = "classification"
    needs = Needs(target="category")

    labels: list[str]
    counts: list[int]  # in training

    @classmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> tuple[Self, Recipe]:
        schema, rows = dataset.schema, dataset.rows
        if len(schema.targets) > 1:
            problem = f"classification predicts one column, but found {listed(schema.targets)}."
            raise UserError(f"{problem} Train a run for each.", key="data.target")
        [target] = schema.targets
        column = rows.target(target, schema).filter((rows.part == TRAIN) & (schema.every_row | rows.last))
        seen = column.drop_nulls().alias("label").value_counts()
        seen = seen.sort(pl.col("label").cast(pl.Float64, strict=False), "label", nulls_last=True)
        _check_labels(seen["label"], column.count(), rows.source, target)
        encoding, recipe = cls.fit_encoding(recipe, dataset)
        task = cls(schema, encoding, seen["label"].to_list(), seen["count"].to_list())
        return task, settled(recipe, "head")

    def head(self, recipe: Recipe) -> Labels:
        return Labels(len(self.labels))

    def targets(self, rows: Rows) -> tuple[Array, Array]:
        [column] = self.truth(rows)
        codes, present = Vocabulary(entries=self.labels).encode(column) - 1, column.is_not_null().to_numpy()
        if len(unseen := column.filter((codes == UNSEEN) & present & (rows.part != TRAIN))):
            note(
                f"{rows.source}: {counted(len(unseen), 'row')} with a label that training never saw "
                f"({listed(unseen.unique(maintain_order=True), most=5)}) can only be answered wrongly."
            )
        return codes, present

    def baselines(self, train: Examples) -> list[Baseline]:
        return classifiers(train, len(self.labels))

    def score(self, model: Model, examples: Examples, rows: Rows) -> Scores:
        from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

        probabilities, truth = model(examples), examples.targets.values[examples.targets.starts]
        predicted = probabilities.argmax(axis=1)
        metrics: dict[str, float | None] = {
            "accuracy": float(np.mean(predicted == truth)),
            "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
        }
        if len(self.labels) == 2:
            rarer = int(self.counts[1] <= self.counts[0])
            positive, chance = truth == rarer, probabilities[:, rarer]
            both = positive.any() and not positive.all()
            metrics["auc"] = float(roc_auc_score(positive, chance)) if both else None
            metrics["average_precision"] = float(average_precision_score(positive, chance)) if both else None
        return Scores(metrics, "accuracy", less_of(predicted != truth), self.blocks(examples, rows))

    def columns(self, outputs: Array) -> list[pl.Series]:
        labels = pl.Series("prediction", self.labels)
        whole = labels.cast(pl.Int64, strict=False)
        if whole.cast(pl.String).equals(labels):
            labels = whole
        columns = [labels[outputs.argmax(axis=1)], pl.Series("confidence", outputs.max(axis=1))]
        if len(self.labels) <= MOST_PROBABILITY_COLUMNS:
            columns += [
                pl.Series(f"probability_{name}", outputs[:, at]) for at, name in enumerate(self.labels)
            ]
        return columns


def _check_labels(labels: pl.Series, examples: int, source: str, target: str) -> None:
    if len(labels) < 2:
        found = f"only the label {quoted(labels[0])}" if len(labels) else "no labels"
        problem = f"the training rows have {found}. Classification needs examples of at least two."
        raise UserError(problem, source, column=target)
    if examples >= 20 and len(labels) > 0.9 * examples:
        raise UserError(
            f"there are {len(labels):,} different labels in {examples:,} training examples, so none can be "
            "learned. To predict a number, use `task: regression`.",
            source,
            column=target,
        )
