"""Loading TensorFlow, which takes seconds and talks as it does."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path


def load_framework(verbose: bool) -> None:
    """Call this before importing `seqkit.network` or `seqkit.training`, and after the input is checked."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it plans anew for each length of batch
    if not verbose:
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with nullcontext() if verbose else _muted():
        from seqkit.training.devices import prepare_devices

        prepare_devices()
    if not verbose:
        logging.getLogger("tensorflow").setLevel(logging.ERROR)


@contextmanager
def _muted() -> Iterator[None]:
    """TensorFlow's C++ writes to standard error before it reads any setting."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
