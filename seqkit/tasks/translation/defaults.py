"""The default encoder, decoder and schedule of translation."""

from typing import Any

from seqkit.data.spans import Examples
from seqkit.recipe.keys import Recipe
from seqkit.recipe.notation import format_chain, parse_chain
from seqkit.tasks.defaults import Schedule, default_layers, default_schedule
from seqkit.tasks.per_sequence.defaults import patched

LAYERS = {  # each is followed by `layernorm → {dropout} → dense`
    "text": "embedding({embedding}, dropout={word_dropout}) → {dropout} → bilstm({text_units})",
    "features": "{dropout} → dense({units}, relu)",
    "numbers": "{patch}conv({units}, 3) → {dropout} → bilstm({half_units})",
}
SIZES = {  # the units, the width of the decoder's embedding, and the schedule
    "small": (64, 64, Schedule(3000, max_epochs=60, batch_size=32, learning_rate=0.005, last_fit=0.0)),
    "large": (256, 128, Schedule(16_000, max_epochs=20, batch_size=128, learning_rate=0.002, last_fit=0.0)),
    "words": (256, 256, Schedule(16_000, max_epochs=12, batch_size=64, learning_rate=0.002, last_fit=0.0)),
}
MANY_TOKENS = 100_000  # in the training targets
MANY_WORDS = 1000  # in the target vocabulary
MANY_PAIRS = 10_000


def text_adapter_defaults(words: bool, examples: int) -> dict[str, Any]:
    many = words and examples >= MANY_PAIRS
    return {"embedding": 192 if many else 64, "lowercase": False, "spelling": words, "min_count": 1 + many}


def default_training(recipe: Recipe, kind: str, train: Examples, vocabulary: int) -> Recipe:
    """`kind` is a row of `LAYERS`, and `vocabulary` the size of the targets'."""
    many, words = train.targets.lengths.sum() >= MANY_TOKENS, vocabulary > MANY_WORDS
    units, width, schedule = SIZES[("words" if words else "large") if many else "small"]
    dropout = "dropout(0.3, locked=true)" if words else "dropout(0.15, locked=true)"
    encoder = LAYERS[kind].format(
        embedding=recipe.adapter.embedding,
        word_dropout=0.2 if recipe.adapter.spelling else 0.0,
        dropout=dropout,
        patch=patched(train.main)[0],
        units=units,
        text_units=units * 3 // 4,
        half_units=units // 2,
    )
    step = f"lstm({units}) → attention → {dropout}"
    decoder = f"embedding({width}, dropout={0.1 * words}) → {dropout} → {step} → {step} → dense"
    recipe = recipe.model_copy(update={"decoder": recipe.decoder or format_chain(parse_chain(decoder))})
    recipe = default_layers(recipe, format_chain(parse_chain(f"{encoder} → layernorm → {dropout} → dense")))
    return default_schedule(recipe, schedule, len(train))
