"""Opening a saved Keras model."""

from pathlib import Path
from typing import Any

import keras

from seqkit.network import cells  # noqa: F401 (it registers the cells that Keras lacks)


def load_model(path: Path) -> Any:
    return keras.saving.load_model(path, safe_mode=True)
