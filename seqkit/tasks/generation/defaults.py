"""The default adapter, layers and schedule of text generation, by the kind of token."""

from dataclasses import replace

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.text import TextEncoder
from seqkit.data.rows import TRAIN
from seqkit.data.spans import Examples
from seqkit.recipe.keys import Recipe
from seqkit.tasks.defaults import Schedule, default_layers, default_schedule, fill_defaults, fill_section

LAYERS = {
    "characters": "embedding({embedding}) → lstm({units}) → dropout(0.1) → dense",
    # A model of words has millions of weights for few tokens, and needs every kind of dropout.
    "words": "embedding({embedding}, dropout=0.1) → dropout(0.4, locked=true) → lstm({embedding}) → "
    "dropout(0.4, locked=true) → dense",
}
SCHEDULES = {
    "characters": Schedule(steps=8000, max_epochs=30, batch_size=32, learning_rate=0.006),
    "words": Schedule(steps=9000, max_epochs=20, batch_size=32, last_fit=0.0),
}
LARGE_TEXT = 2_000_000  # characters


def default_adapter(recipe: Recipe, dataset: Dataset) -> Recipe:
    recipe = fill_defaults(recipe, "data", tokens="characters")
    words, rows = recipe.data.tokens == "words", dataset.rows
    size = rows.frame[next(iter(dataset.schema.inputs))].filter(rows.part == TRAIN).str.len_chars().sum()
    return fill_section(
        fill_defaults(recipe, "data", window=32 if words else 64),
        "adapter",
        embedding=(384 if size > LARGE_TEXT else 128) if words else 64,
        lowercase=False,
        split_punctuation=False,
        # Rare words stand in for unseen ones, where the text is long enough to spare them.
        min_count=2 if words and size > 100_000 else 1,
        max_vocabulary=30_000,
    )


def default_training(recipe: Recipe, encoder: TextEncoder, train: Examples, window: int) -> Recipe:
    tokens, schedule = int(train.main.covered().sum()), SCHEDULES[encoder.tokens]
    blocks = len(train) if encoder.framed else -(-tokens // window)
    recipe = fill_defaults(recipe, "train", epoch_size=blocks) if blocks < len(train) else recipe
    if encoder.tokens == "characters" and encoder.vocabulary.size >= 1000:  # a wide output is slow
        schedule = replace(schedule, steps=2500)
    if tokens < 32_000 if encoder.tokens == "words" else blocks < 1000:
        schedule = replace(schedule, batch_size=8)
    elif encoder.tokens == "words" and tokens >= 500_000:
        schedule = replace(schedule, batch_size=48)
    units = 128 if tokens < 100_000 else 256
    layers = LAYERS[encoder.tokens].format(embedding=recipe.adapter.embedding, units=units)
    return default_schedule(default_layers(recipe, layers), schedule, len(train))
