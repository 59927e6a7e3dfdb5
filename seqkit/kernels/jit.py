"""How the kernels' inner functions are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from numba import njit

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Python never calls them and they allocate nothing. Leaving out the code for both halves the compile time.
OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}


def native(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    return cast(Callable[Arguments, Result], njit(function, **OPTIONS))


def inlined(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    return cast(Callable[Arguments, Result], njit(function, forceinline=True, **OPTIONS))
