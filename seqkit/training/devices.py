"""Where a network trains."""

import keras
import tensorflow as tf

from seqkit.recipe.layers import Recurrent


def prepare_devices() -> None:
    for gpu in tf.config.list_physical_devices("GPU"):
        try:
            tf.config.experimental.set_memory_growth(gpu, True)
        except RuntimeError:  # the program around us has already started TensorFlow its own way
            break
    if has_gpu():
        tf.config.experimental.enable_op_determinism()


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def path_of(layer: Recurrent) -> str:
    """What runs this layer in training, on this machine."""
    return "cuDNN" if has_gpu() and layer.why_not_cudnn() is None else "Keras"


def versions() -> dict[str, str]:
    return {"keras": keras.__version__, "tensorflow": tf.__version__}
