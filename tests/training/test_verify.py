import numpy as np
import pytest

from seqkit.data.encoders.scaling import InputSpec, Scaling
from seqkit.data.spans import Examples, Spans
from seqkit.network.model import Network
from seqkit.network.onnx_graph import to_onnx
from seqkit.recipe.keys import Adapter
from seqkit.recipe.layers import Embedding, Lstm
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.heads import Blueprint, Labels, NextToken, Numbers, Quantiles
from seqkit.training.verify import verify

TEXTS = Spans(np.arange(12, dtype="int32") % 5, np.array([0, 4]), np.array([4, 8]))
TOKENS = Examples.of(TEXTS, TEXTS)
FAR_FROM_ZERO = Numbers(Scaling(knee=[0], mean=[1000], spread=[1]), "squared")


def assert_passes_until_a_weight_differs(network, examples):
    model, graph = network.keras_model(), OnnxGraph(to_onnx(network))
    verify(model, graph, examples)
    kernel = network.copies[0].output.dense.kernel
    kernel.assign(kernel * 1.5)
    with pytest.raises(RuntimeError, match="differs from Keras"):
        verify(model, graph, examples)


@pytest.mark.parametrize(
    "head",
    [Labels(3), FAR_FROM_ZERO, Quantiles(6, 2, "absolute", [0.1], [False], 1.0)],
    ids=["labels", "numbers far from zero", "forecasts"],
)
def test_a_graph_with_other_weights_is_refused(build, examples, head):
    assert_passes_until_a_weight_differs(build("gru(3)", head), examples)


@pytest.mark.parametrize("chain", [[Embedding(3), Lstm(3)], [Embedding(3)]], ids=["state", "no state"])
def test_a_causal_graph_with_other_weights_is_refused(chain):
    assert_passes_until_a_weight_differs(
        Network(Blueprint({"inputs": InputSpec(5)}, Adapter(), chain, NextToken(5), 0)), TOKENS
    )


def test_a_graph_that_drops_its_state_is_refused():
    class Forgetful(OnnxGraph):
        def __call__(self, feed):
            return super().__call__({"inputs": feed["inputs"]})

    network = Network(
        Blueprint({"inputs": InputSpec(5)}, Adapter(), [Embedding(3), Lstm(3)], NextToken(5), 0)
    )
    with pytest.raises(RuntimeError, match="differs from Keras"):
        verify(network.keras_model(), Forgetful(to_onnx(network)), TOKENS)
