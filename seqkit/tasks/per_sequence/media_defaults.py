"""The rules by which the reading of media follows from the training files."""

from pathlib import Path
from typing import Any

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.dataset import Dataset
from seqkit.data.encoders.media import THROUGH_A_BACKBONE
from seqkit.extras import require_extra
from seqkit.recipe.keys import Recipe
from seqkit.tasks.defaults import fill_defaults, fill_section

SAMPLED_FILES = 32
SPEECH_RATE = 16_000
LINE_ASPECT = 2.5  # a wider picture is taken for a line of writing
SIZES = {"line": 40, "photograph": 196, "video": 140}


def with_media_adapter(recipe: Recipe, dataset: Dataset, always_lines: bool) -> Recipe:
    require_extra("media")
    [(column, medium)] = dataset.schema.inputs.items()
    paths = dataset.rows.training.frame[column]
    sample = [Path(path) for path in paths[subsample(len(paths), SAMPLED_FILES)]]
    if medium == "audio":
        from seqkit.media.audio import rate_of

        # Bands that training's files do not reach would be new to the network.
        rate = min(SPEECH_RATE, *map(rate_of, sample))
        return fill_section(recipe, "adapter", scaling="standard", sample_rate=rate, augment=True)
    keys: dict[str, Any] = {"frames": 16}
    if medium == "image":
        from seqkit.media.images import size_of

        wide = np.median([width / height for width, height in map(size_of, sample)]) > LINE_ASPECT
        recipe = fill_defaults(recipe, "adapter", image="line" if always_lines or wide else "photograph")
        keys = {"image": None}
    read_as = recipe.adapter.image if medium == "image" else medium
    keys |= {"backbone": recipe.adapter.backbone} if read_as in THROUGH_A_BACKBONE else {"augment": True}
    # What moves in a clip is slight beside its scene, which a few clips would be told apart by.
    scaling = "window" if medium == "video" else "standard"
    return fill_section(recipe, "adapter", scaling=scaling, size=SIZES[str(read_as)], **keys)
