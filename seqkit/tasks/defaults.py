"""Filling in what a recipe leaves unsaid. Every rule reads the shape of the training rows alone."""

from typing import Any

from seqkit.errors import UserError
from seqkit.recipe.keys import Recipe, Section

SHORTEST_PATIENCE = 3
LAST_FIT = 0.3


def fill_section(recipe: Recipe, section: str, **defaults: Any) -> Recipe:
    """Fills in a section. The keys given here are all that apply, so setting another is a mistake.

    A key given as None applies, and is filled in later.
    """
    keys: Section = getattr(recipe, section)
    refuse_others(keys, section, set(defaults), f"{recipe.task} on this data")
    return fill_defaults(
        recipe, section, **{key: value for key, value in defaults.items() if value is not None}
    )


def fill_defaults(recipe: Recipe, section: str, **defaults: Any) -> Recipe:
    keys: Section = getattr(recipe, section)
    blank = {
        key: value for key, value in defaults.items() if getattr(keys, key) is None and section != "train"
    }
    return recipe.model_copy(update={section: keys.with_defaults(**defaults).model_copy(update=blank)})


def refuse_others(keys: Section, section: str, applicable: set[str], use: str) -> None:
    for key in sorted(keys.model_fields_set - applicable):
        if getattr(keys, key) != type(keys).model_fields[key].default:
            raise UserError(f"this key has no meaning for {use}. Remove it.", key=f"{section}.{key}")


def with_layers(recipe: Recipe, layers: str, ensemble: int | None = None) -> Recipe:
    """Several networks are averaged only where both the chain and the length of training are left to us."""
    if ensemble:
        chosen = recipe.layers or recipe.train.model_fields_set & {"epochs", "patience"}
        recipe = fill_defaults(recipe, "head", ensemble=1 if chosen else ensemble)
    return recipe.model_copy(update={"layers": recipe.layers or layers})


def with_schedule(
    recipe: Recipe,
    examples: int,
    *,
    steps: int,
    max_epochs: int,
    batch_size: int,
    tolerance: float = 0.0,
    last_fit: float = LAST_FIT,
    **train: Any,
) -> Recipe:
    """Trains for about `steps` batches, in at most `max_epochs` passes over the examples.

    Where that is only a few passes, an epoch is a sample of the examples, so that progress is still
    checked often. An epoch is always a whole pass when the user counts them.
    """
    keys = recipe.train.with_defaults(batch_size=batch_size)
    budget = steps * batch_size
    fewest = min(8, max_epochs)
    counted = "epochs" in keys.model_fields_set
    size = keys.epoch_size or (examples if counted else min(examples, budget // fewest))
    if not counted and "patience" not in keys.model_fields_set:
        keys = keys.with_defaults(last_fit=last_fit, tolerance=tolerance)
    keys = keys.with_defaults(epochs=max(min(round(budget / size), max_epochs), 1))
    keys = keys.with_defaults(
        epoch_size=size if size < examples else None,
        patience=max(keys.epochs // 3, SHORTEST_PATIENCE),
        **train,
    )
    return recipe.model_copy(update={"train": keys.with_defaults(**dict(keys))})
