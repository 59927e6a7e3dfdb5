"""Variables as an .npz file, in their order: the shipped weights, and a checkpoint of pretraining."""

from pathlib import Path

import numpy as np

from seqkit.files import atomic_write
from seqkit.network.padding import Tensor


def save_variables(variables: list[Tensor], path: Path) -> None:
    with atomic_write(path) as file:
        np.savez(file, *(variable.numpy() for variable in variables))


def load_variables(variables: list[Tensor], path: Path) -> None:
    with np.load(path) as arrays:
        for variable, array in zip(variables, arrays.values(), strict=True):
            variable.assign(array)
