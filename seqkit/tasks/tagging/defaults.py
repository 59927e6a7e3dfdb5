"""What a tagger can be trained on, and how its inputs are read."""

import polars as pl

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.base import Encoder
from seqkit.data.encoders.numeric import MAX_CATEGORIES, skewed
from seqkit.data.encoders.writing_systems import are_characters
from seqkit.data.rows import TRAIN
from seqkit.errors import UserError, quoted
from seqkit.formats.csv.column_types import folded
from seqkit.recipe.keys import Recipe
from seqkit.tasks.defaults import fill_defaults, fill_section, refuse_others

MAX_LABELS = 2000


def fit_encoders(recipe: Recipe, dataset: Dataset) -> tuple[dict[str, Encoder], Recipe]:
    schema, rows = dataset.schema, dataset.rows
    if schema.tokens:
        tokens = rows.frame[next(iter(schema.inputs))].filter(rows.part == TRAIN)
        recipe = fill_defaults(recipe, "data", tokens="characters" if are_characters(tokens) else "words")
        recipe = fill_section(
            recipe,
            "adapter",
            embedding=128,
            spelling=recipe.data.tokens == "words",
            lowercase=False,
            min_count=2,
            max_vocabulary=100_000,
        )
    else:
        others = set(type(recipe.data).model_fields) - {"tokens"}
        refuse_others(recipe.data, "data", others, "inputs that are not one column of words")
        _check_categories(dataset)
        recipe = fill_section(recipe, "adapter", scaling="standard", log=skewed(rows.training, schema))
    return dataset.fit_encoders(recipe), recipe


def _check_categories(dataset: Dataset) -> None:
    """Words beside other inputs would be cut down to the few that a category can hold."""
    stated = set(map(folded, dataset.keys.categories))
    for name, kind in dataset.schema.inputs.items():
        if kind != "category" or folded(name) in stated:
            continue
        if (count := dataset.rows.training.frame[name].n_unique()) > MAX_CATEGORIES:
            raise UserError(
                f"{quoted(name)} has {count:,} different values. To read them as words, set "
                f"`inputs: {name}`. To read only the {MAX_CATEGORIES} most common, beside the other "
                "inputs, name it under data.categories.",
                key="data.inputs",
            )


def check_labels(tags: pl.Series, source: str) -> None:
    labels = distinct(tags)
    if len(labels) < 2:
        found = f"only the tag {quoted(labels[0])}" if labels else "no tags"
        problem = f"the training rows have {found}. Tagging needs examples of at least two."
        raise UserError(problem, source, column=tags.name)
    if len(labels) > MAX_LABELS or len(labels) > 0.9 * tags.count() >= 45:
        problem = f"there are {len(labels):,} different tags in {tags.count():,} steps, too many to learn."
        advice = "To predict a number at each step, use `task: regression` with data.window."
        raise UserError(f"{problem} {advice}", source, column=tags.name)


def distinct(tags: pl.Series) -> list[str]:
    return sorted(tags.drop_nulls().unique())
