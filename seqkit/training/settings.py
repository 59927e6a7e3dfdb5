"""The process-wide settings that training depends on, or would disturb."""

import logging
import random
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from seqkit.network import internals
from seqkit.training import devices

Settings = dict[str, Any]

ACCESSORS: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {
    "floatx": (keras.config.floatx, keras.config.set_floatx),
    "dtype_policy": (internals.dtype_policy, internals.set_dtype_policy),
    "x64_mode": (keras.config.x64_mode, keras.config.set_x64_mode),
    "epsilon": (keras.config.epsilon, keras.config.set_epsilon),
    "image_data_format": (keras.config.image_data_format, keras.config.set_image_data_format),
    "op_determinism": (internals.op_determinism, internals.set_op_determinism),
    "run_eagerly": (tf.config.functions_run_eagerly, tf.config.run_functions_eagerly),
    "soft_placement": (tf.config.get_soft_device_placement, tf.config.set_soft_device_placement),
    "log_level": (lambda: logging.getLogger("tensorflow").level, logging.getLogger("tensorflow").setLevel),
    "native_log_level": (internals.native_log_level, internals.set_native_log_level),
    "random_state": (random.getstate, random.setstate),  # Keras seeds each new layer from it
}


def current() -> Settings:
    return {name: getter() for name, (getter, _) in ACCESSORS.items()}


def apply(settings: Settings) -> None:
    for name, value in settings.items():
        getter, setter = ACCESSORS[name]
        if getter() != value:  # some setters clear TensorFlow's caches
            setter(value)


def for_training(verbose: bool) -> Settings:
    return {
        "floatx": "float32",
        "dtype_policy": "float32",
        "x64_mode": "explicit_x64",
        "epsilon": 1e-7,
        "image_data_format": "channels_last",
        "op_determinism": devices.has_gpu(),  # a CPU is deterministic without it
        "run_eagerly": False,
        "soft_placement": True,
    } | ({} if verbose else {"log_level": logging.ERROR, "native_log_level": 3})
