"""Keras picks cuDNN while it traces, so a traced graph shows the choice without a GPU."""

import zipfile

import keras
import numpy as np
import pytest

from seqkit.network.onnx_graph import to_onnx
from seqkit.recipe.keys import Train
from seqkit.runs.graph import OnnxGraph
from seqkit.training import devices
from seqkit.training.distribute.replicas import Replicas
from seqkit.training.train_step import Steps

GPU_CHECK = "keras.src.backend.tensorflow.rnn._is_gpu_available"


@pytest.mark.parametrize(
    ("chain", "directions_on_cudnn"),
    [
        ("lstm(2)", 1),
        ("bilstm(2)", 2),
        ("gru(2)", 1),
        ("bigru(2)", 2),
        ("lstm(2, dropout=0.2) → pool(mean)", 1),
        ("bilstm(2, dropout=0.2) → pool(max)", 2),
        ("gru(2, dropout=0.2) → pool(max)", 1),
        ("bigru(2, dropout=0.2) → pool(mean)", 2),
        ("rnn(2)", 0),
        ("bilstm(2, recurrent_dropout=0.2, peephole=true)", 0),
        ("lstm(2, peephole=true)", 0),
        ("slstm(2)", 0),
        ("mlstm(2)", 0),
        ("lstm(2, activation=relu)", 0),
        ("gru(2, activation=sigmoid)", 0),
        ("lstm(2, recurrent_dropout=0.2)", 0),
        ("gru(2, recurrent_dropout=0.2)", 0),
    ],
)
def test_training_uses_cudnn_unless_check_gives_a_reason(
    build, examples, monkeypatch, chain, directions_on_cudnn
):
    monkeypatch.setattr(GPU_CHECK, lambda: True)
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    network = build(chain)
    steps = Steps(Replicas(network), examples, lambda _: (examples, 0.1), Train())
    graph = steps.compiled.get_concrete_function().graph.as_graph_def()
    ops = [node.op for function in graph.library.function for node in function.node_def]
    assert ops.count("CudnnRNNV3") == ops.count("CudnnRNNBackpropV3") == directions_on_cudnn
    layer = network.blueprint.chain[0]
    assert (
        (layer.why_not_cudnn() is None)
        == (devices.execution_path(layer) == "cuDNN")
        == bool(directions_on_cudnn)
    )


def test_models_written_beside_a_gpu_run_without_one(build, examples, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(GPU_CHECK, lambda: True)
        network = build("bilstm(2) → gru(2)")
        network.keras_model().save(tmp_path / "model.keras")
        exported = to_onnx(network)
    with zipfile.ZipFile(tmp_path / "model.keras") as saved:
        assert b"CudnnRNN" not in saved.read("config.json") + exported["model"]
    batch = [examples.main.padded(), examples.main.lengths]
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded(batch), OnnxGraph(exported)(examples.padded())["outputs"], atol=1e-5)
