"""Loading TensorFlow, which takes seconds and talks as it does."""

import ctypes
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

MALLOC_BYTES = {-1: 512 << 20, -2: 128 << 20, -3: 64 << 20}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD
# Keras imports these if it can, for parts of it that seqkit never calls. They are a third of its loading.
KERAS_EXTRAS = ("pandas", "sklearn", "matplotlib", "scipy.signal")
hidden: set[str] = set()  # only the command line adds to it, since a Python caller may want all of Keras


def load_framework(verbose: bool) -> None:
    """Call this before importing `seqkit.network` or `seqkit.training`, and after the input is checked."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it plans anew for each length of batch
    _reuse_memory()
    if not verbose:
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with nullcontext() if verbose else muted(), _hiding(hidden - sys.modules.keys()):
        from seqkit.training.devices import prepare_devices

        prepare_devices()
    if not verbose:
        logging.getLogger("tensorflow").setLevel(logging.ERROR)


def _reuse_memory() -> None:
    """Left to itself, glibc gives each step's large tensors back to the system. Faulting them in again
    costs a network with a wide vocabulary a third of its time."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in MALLOC_BYTES.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def give_back_memory() -> None:
    """What `_reuse_memory` keeps for training's steps would lie unused under a later stage's peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _hiding(modules: set[str]) -> Iterator[None]:
    """Inside the block they seem not to be installed."""
    sys.modules.update(dict.fromkeys(modules))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]


@contextmanager
def muted() -> Iterator[None]:
    """TensorFlow's C++ writes to standard error before it reads any setting."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
