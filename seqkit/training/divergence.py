"""Diagnosing divergence: why a loss became NaN or infinite."""

import math

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Examples
from seqkit.errors import UserError
from seqkit.recipe.keys import Train
from seqkit.recipe.layers import Classic
from seqkit.tasks.heads import Blueprint
from seqkit.training.progress import Epoch

LARGE_INPUT = 1e6  # for an input that is not scaled
HIGH_LEARNING_RATE = 0.05
SAMPLE = 256


def divergence_error(epoch: Epoch, blueprint: Blueprint, examples: Examples, settings: Train) -> UserError:
    """Returns an error that names the likeliest cause, and the recipe key that fixes it."""
    lower_rate = min(settings.learning_rate / 10, Train().learning_rate)
    too_high = "train.learning_rate", f"too high a learning rate. Try {lower_rate:g}"
    largest = np.abs(examples[subsample(len(examples), SAMPLE)].main.last(SAMPLE).padded()).max()
    only_validation = math.isfinite(epoch.loss) and not math.isfinite(epoch.validation_loss or 0)
    if settings.learning_rate > HIGH_LEARNING_RATE:
        key, cause = too_high
    elif blueprint.adapter.scaling == "none" and largest > LARGE_INPUT:
        key, cause = "adapter.scaling", f"unscaled inputs as large as {largest:.3g}. Try standard"
    elif any(isinstance(layer, Classic) and layer.activation == "relu" for layer in blueprint.layers):
        key, cause = "layers", "relu in a recurrent layer, whose state can grow without bound. Try tanh"
    elif only_validation:
        key = "data.validation"
        cause = "validation values far beyond the training rows'. Check them for errors"
    elif settings.clip_norm is None:
        key, cause = "train.clip_norm", "gradients that are not clipped. Try 1"
    else:
        key, cause = too_high
    return UserError(f"the loss was not a number in epoch {epoch.number}, likely from {cause}.", key=key)
