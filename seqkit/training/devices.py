"""Where a network trains."""

from contextlib import suppress

import keras
import tensorflow as tf

from seqkit.cores import usable_cores
from seqkit.recipe.layers import Recurrent

KERNELS = "seqkit's CPU kernels"


def prepare_devices() -> None:
    with suppress(RuntimeError):  # the program around us has already started TensorFlow its own way
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
        tf.config.threading.set_intra_op_parallelism_threads(usable_cores())
        if not has_gpu():  # a step is one chain of ops, and handing them between threads only delays it
            tf.config.threading.set_inter_op_parallelism_threads(1)
    if has_gpu():
        tf.config.experimental.enable_op_determinism()


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def path_of(layer: Recurrent) -> str:
    """What runs this layer in training, on this machine."""
    if layer.why_not_cudnn():  # the kernels do just what cuDNN does
        return "Keras"
    return "cuDNN" if has_gpu() else KERNELS


def versions() -> dict[str, str]:
    return {"keras": keras.__version__, "tensorflow": tf.__version__}
