"""Training inside someone else's program: under its settings, and without changing them."""

import gc
import json
import logging
import os
import random
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import seqkit
from seqkit.network import internals
from seqkit.network.model import Network
from seqkit.training import devices, settings
from seqkit.workflows import tensorflow_setup

LAYERS = "conv(4, 3) → layernorm → bilstm(4, dropout=0.1) → pool(max) → dense"
FRESH_PROCESS = """
import logging, os, random, sys, warnings
import seqkit
from seqkit.workflows import tensorflow_setup

def tuned():
    sys.exit("the allocator was tuned")

tensorflow_setup._reuse_memory = tuned
warnings.simplefilter("ignore")
draws = random.getstate()
seqkit.train(sys.argv[1])
assert random.getstate() == draws
assert not {"KERAS_BACKEND", "TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS"} & set(os.environ)

import keras, tensorflow as tf
assert tf.config.threading.get_inter_op_parallelism_threads() == 0
assert tf.config.threading.get_intra_op_parallelism_threads() == 0
assert logging.getLogger("tensorflow").level == logging.NOTSET
assert keras.config.image_data_format() == "channels_first"
keras.config.set_floatx("float16")
assert keras.layers.Dense(1).dtype == "float16"
"""


@pytest.fixture(autouse=True)
def as_a_library(monkeypatch):
    monkeypatch.setattr(tensorflow_setup, "owns_process", False)
    before = settings.current()
    yield
    settings.apply(before)


@pytest.fixture(scope="module")
def small(toy):
    problem = toy("classification")
    keys = problem.keys()
    return keys | {"layers": LAYERS, "train": keys["train"] | {"epochs": 1}}, problem.data


@pytest.fixture(scope="module")
def plain(small, train, tmp_path_factory):
    return train(small[0], tmp_path_factory.mktemp("plain") / "run")


def state_of_process():
    return (
        dict(os.environ),
        keras.config.floatx(),
        keras.config.dtype_policy().name,
        keras.config.image_data_format(),
        keras.config.epsilon(),
        tf.config.functions_run_eagerly(),
        logging.getLogger("tensorflow").level,
        internals.native_log_level(),
        internals.op_determinism(),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )


def mixed_precision():
    keras.mixed_precision.set_global_policy("mixed_float16")
    keras.config.set_image_data_format("channels_first")
    tf.config.run_functions_eagerly(True)


def float64():
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    keras.config.set_epsilon(0.1)
    tf.config.experimental.enable_op_determinism()


@pytest.mark.parametrize("configure", [mixed_precision, float64])
def test_the_callers_settings_change_no_result_and_are_kept(small, plain, train, tmp_path, configure):
    keys, data = small
    batch = [np.ones((2, 5, plain.keras_model().inputs[0].shape[-1]), "float32"), np.array([5, 3], "int32")]
    expected = plain.keras_model()(batch)
    configure()
    before, in_callback = state_of_process(), []
    run = train(keys, tmp_path / "run", on_epoch=lambda _: in_callback.append(state_of_process()))
    model = run.keras_model()
    assert [*in_callback, state_of_process()] == [before, before]
    assert run.predict(data).equals(plain.predict(data))
    np.testing.assert_array_equal(model(batch), expected)


def test_a_finished_training_leaves_no_network_in_memory(small, train, tmp_path):
    def networks():
        gc.collect()
        return sum(type(one) in (Network, keras.layers.LSTM) for one in gc.get_objects())

    before = networks()
    train(small[0], tmp_path / "run")
    assert networks() <= before


def test_determinism_ends_with_the_work_on_a_gpu_even_after_an_error(monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    with pytest.raises(KeyboardInterrupt), tensorflow_setup.using_tensorflow(verbose=False):
        with pytest.raises(RuntimeError, match="determinism"):
            tf.random.normal([1])
        with tensorflow_setup.callers_settings():
            tf.random.normal([1])
        raise KeyboardInterrupt
    assert tf.random.normal([1]).shape == (1,)


def test_a_gpu_that_the_caller_limited_or_hid_is_left_alone(monkeypatch):
    def limited(*_):
        raise ValueError("Cannot set memory growth on device when virtual devices configured")

    card = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: [card])
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", limited)
    for visible, kind in ([card], "GPU"), ([], "CPU"):
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda *_, visible=visible: visible)
        with tensorflow_setup.using_tensorflow(verbose=False):
            assert devices.kind() == kind


def test_another_backend_is_refused_by_name(small, plain, monkeypatch, tmp_path):
    monkeypatch.setattr(keras.config, "backend", lambda: "jax")
    for call in (lambda: seqkit.train(small[0], tmp_path / "run"), plain.keras_model):
        with pytest.raises(seqkit.UserError, match=r'"jax" backend.*KERAS_BACKEND=tensorflow'):
            call()
    assert not list(tmp_path.iterdir())


@pytest.fixture
def unusual_keras_json(small, tmp_path):
    """A recipe, and the environment in which to train it."""
    config = {"floatx": "float64", "image_data_format": "channels_first", "backend": "torch"}
    (tmp_path / "keras.json").write_text(json.dumps(config))
    (tmp_path / "r.yaml").write_text(json.dumps(small[0], default=str))
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TF_", "KERAS_"))}
    return tmp_path / "r.yaml", env | {"KERAS_HOME": str(tmp_path)}


def test_python_and_the_command_train_alike_whatever_keras_json_says(unusual_keras_json, small, plain, shell):
    recipe, env = unusual_keras_json
    done = subprocess.run([sys.executable, "-c", FRESH_PROCESS, recipe], env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    in_python = seqkit.load(recipe).predict(small[1])
    outcome = shell("train", recipe, env=env)
    assert "s on the CPU" in outcome.err.splitlines()[0] and "It ran on the CPU." in outcome.err
    assert seqkit.load(recipe).predict(small[1]).equals(in_python)
    np.testing.assert_allclose(in_python["confidence"], plain.predict(small[1])["confidence"], atol=1e-4)
