"""The kernels' entry points, compiled once and cached beside the package or in the user's cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

from seqkit.kernels import passes
from seqkit.kernels.buffers import Array, Buffers
from seqkit.kernels.passes import Layer
from seqkit.kernels.vectors import flush_denormals, restore_mode


def _entry_points(source_hash: int) -> list[Callable[..., Any]]:
    """Compiles the kernels. Numba notices changes to this file alone, but keys its cache by the closure."""

    def forward(
        layer: Layer, values: Array, lengths: Array, outputs: Array, last: bool, buffers: Buffers
    ) -> int:
        mode = flush_denormals()
        passes.forward(layer, values, lengths, outputs, last, buffers)
        restore_mode(mode)
        return source_hash

    def backward(
        layer: Layer, values: Array, lengths: Array, outputs: Array, last: bool, buffers: Buffers
    ) -> int:
        mode = flush_denormals()
        passes.backward(layer, values, lengths, outputs, last, buffers)
        restore_mode(mode)
        return source_hash

    def add_gradients(layer: Layer, buffers: Buffers) -> int:
        passes.add_gradients(layer, buffers)
        return source_hash

    compiled = [
        njit(function, nogil=True, no_cfunc_wrapper=True, error_model="numpy")
        for function in (forward, backward, add_gradients)
    ]
    for function in compiled:
        with suppress(RuntimeError):  # no folder can be written to
            function.enable_caching()
    return compiled


_sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
forward, backward, add_gradients = _entry_points(int.from_bytes(hashlib.sha256(_sources).digest()[:7]))
