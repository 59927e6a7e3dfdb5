"""Loading a saved Keras model, and translating TensorFlow's error for a full disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from seqkit.network import cells  # noqa: F401 (it registers the cells that Keras lacks)


def load_model(path: Path) -> Any:
    return keras.saving.load_model(path, safe_mode=True)


@contextmanager
def full_disk_as_os_error() -> Iterator[None]:
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
