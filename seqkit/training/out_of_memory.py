"""Turning an out-of-memory error into a short message."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from seqkit.errors import UserError
from seqkit.recipe.keys import Recipe
from seqkit.training import devices

# TensorFlow calls it an internal error when cuDNN's workspace, or a copy to the GPU, does not fit.
FAILED_ALLOCATIONS = ("Failed to call DoRnn", "Dst tensor is not initialized")


@contextmanager
def explaining_out_of_memory(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except (tf.errors.ResourceExhaustedError, tf.errors.InternalError) as error:
        internal = isinstance(error, tf.errors.InternalError)
        if internal and not any(text in error.message for text in FAILED_ALLOCATIONS):
            raise
        traceback.clear_frames(error.__traceback__)  # they hold the network, whose memory a next trial needs
        raise UserError(_message(recipe)) from None


def _message(recipe: Recipe) -> str:
    sizes = {
        "train.batch_size": recipe.train.batch_size,
        "data.window": recipe.data.window,
        "head.ensemble": recipe.head.ensemble,
    }
    keys = [f"{key} (now {size:,})" for key, size in sizes.items() if size and size > 1]
    lower = f"Lower {', '.join(keys)} or" if keys else "Lower"
    on_cpu = " To train on the CPU, set CUDA_VISIBLE_DEVICES=-1." if devices.has_gpu() else ""
    return f"the {devices.kind()} ran out of memory. {lower} the sizes in layers.{on_cpu}"
