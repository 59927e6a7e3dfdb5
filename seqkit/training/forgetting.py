"""Letting go of a trained network, in a process that goes on to train others."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from tensorflow.python.framework.ops import gradient_registry


@contextmanager
def forgetting() -> Iterator[None]:
    """Nothing that was traced inside the block may be differentiated after it.

    `tf.custom_gradient` files each traced gradient in a registry that TensorFlow never empties. That
    would keep the graph alive, and with it the weights, the optimiser and the kernels' buffers.
    """
    before = set(gradient_registry.list())
    try:
        yield
    finally:
        for name in set(gradient_registry.list()) - before:
            if name.startswith("CustomGradient"):
                del gradient_registry._registry[name]
        gc.collect()
