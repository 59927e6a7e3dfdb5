"""Layers, adapters and heads against their definitions, worked in NumPy."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from seqkit.data.encoders.scaling import Scaling
from seqkit.network.blocks import Flow
from seqkit.network.model import count_parameters
from seqkit.network.onnx_graph import to_onnx
from seqkit.network.recurrence import recur_in_keras
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.forecasting.grid import SCORES
from seqkit.tasks.heads import Labels, NextToken, Numbers, Quantiles

UNSCALED = Numbers(Scaling(knee=[0] * 4, mean=[0] * 4, spread=[1] * 4), "squared")
LENGTHS = [7, 4, 1]
INPUTS = np.random.default_rng(0).normal(size=(3, 7, 3)).astype("float32")
ROWS = [row[:length] for row, length in zip(INPUTS, LENGTHS, strict=True)]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(steps, kernel, recurrent, bias):
    h = c = np.zeros(len(recurrent))
    for x in steps:
        i, f, g, o = np.split(x @ kernel + h @ recurrent + bias, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        yield h


def gru(steps, kernel, recurrent, bias):
    h = np.zeros(len(recurrent))
    for x in steps:
        (xz, xr, xn), (hz, hr, hn) = np.split(x @ kernel + bias[0], 3), np.split(h @ recurrent + bias[1], 3)
        z = sigmoid(xz + hz)
        h = z * h + (1 - z) * np.tanh(xn + sigmoid(xr + hr) * hn)
        yield h


def rnn(steps, kernel, recurrent, bias):
    h = np.zeros(len(recurrent))
    for x in steps:
        h = np.tanh(x @ kernel + h @ recurrent + bias)
        yield h


def peephole_lstm(steps, kernel, recurrent, bias, peepholes):
    h = c = np.zeros(len(recurrent))
    for x in steps:
        i, f, g, o = np.split(x @ kernel + h @ recurrent + bias, 4)
        c = sigmoid(f + peepholes[1] * c) * c + sigmoid(i + peepholes[0] * c) * np.tanh(g)
        h = sigmoid(o + peepholes[2] * c) * np.tanh(c)
        yield h


def slstm(steps, kernel, bias, recurrent):
    """As published, before the stabiliser is brought in."""
    h = c = n = np.zeros(len(recurrent))
    for x in steps.astype("float64"):
        i, f, z, o = np.split(x @ kernel + h @ recurrent + bias, 4)
        c = sigmoid(f) * c + np.exp(i) * np.tanh(z)
        n = sigmoid(f) * n + np.exp(i)
        h = sigmoid(o) * c / n
        yield h


def mlstm(steps, kernel, bias):
    """As published, before the stabiliser is brought in."""
    size = len(bias) // 4
    c, n = np.zeros((size, size)), np.zeros(size)
    for x in steps.astype("float64"):
        i, f, *others = x @ kernel + bias
        q, k, v, o = np.reshape(others, (4, size))
        c = sigmoid(f) * c + np.exp(i) * np.outer(v, k / np.sqrt(size))
        n = sigmoid(f) * n + np.exp(i) * k / np.sqrt(size)
        yield sigmoid(o) * (c @ q) / max(abs(n @ q), 1)


def states(cell, steps, layer):
    return np.array(list(cell(steps, *layer.get_weights())))


@pytest.fixture
def assert_chain_gives(in_keras):
    def check(network, vectors, atol=1e-5):
        kernel, bias = network.copies[0].output.dense.get_weights()
        answers, _ = in_keras(network.keras_model(), INPUTS, LENGTHS)
        assert_allclose(answers, np.array(vectors) @ kernel + bias, atol=atol)

    return check


@pytest.mark.parametrize("cell", [lstm, gru, rnn])
def test_a_recurrent_layer_equals_its_equations(build, assert_chain_gives, cell):
    network = build(f"{cell.__name__}(4)", head=UNSCALED)
    assert_chain_gives(network, [states(cell, row, network.layers[0])[-1] for row in ROWS])


def test_peepholes_equal_their_equations_in_each_direction(build, assert_chain_gives):
    network = build("bilstm(2, peephole=true)", head=UNSCALED)
    forward, backward = (partial(states, peephole_lstm, layer=layer) for layer in network.layers[:2])
    assert_chain_gives(network, [[*forward(row)[-1], *backward(row[::-1])[-1]] for row in ROWS])


@pytest.mark.parametrize("input_gate", [0, 3, 120, -120])  # float32 cannot hold exp(120) or exp(-120)
@pytest.mark.parametrize("cell", [slstm, mlstm])
def test_an_xlstm_layer_equals_its_unstabilised_equations(build, assert_chain_gives, cell, input_gate):
    network = build(f"{cell.__name__}(4) → pool(mean)", head=UNSCALED)
    product, loop = network.layers[:2]
    sizes = loop.cell.gate_sizes
    product.bias.assign_add(np.repeat([input_gate, *[0] * (len(sizes) - 1)], sizes))
    weights = product.get_weights() + loop.get_weights()
    assert_chain_gives(network, [np.mean(list(cell(row, *weights)), axis=0) for row in ROWS], atol=2e-4)


@pytest.mark.parametrize("chain", ["slstm(4)", "mlstm(4)"])
def test_huge_inputs_and_2000_steps_leave_an_xlstm_layer_finite(build, chain):
    network = build(f"{chain} → pool(mean)", head=UNSCALED)
    noise = np.random.default_rng(0).normal(size=(2000, 3))
    inputs = np.array(
        [noise * 1e6, np.full_like(noise, 1e6), np.full_like(noise, -1e6), noise * 0], "float32"
    )
    lengths = np.full(4, 2000, "int32")

    @tf.function
    def gradients():
        loss = network.loss(
            {"inputs": tf.constant(inputs), "lengths": lengths}, tf.zeros((4, 4)), True, recur_in_keras
        )[0]
        return [loss, *tf.gradients(loss, [weight.value for weight in network.weights])]

    assert all(np.isfinite(tensor).all() for tensor in gradients())
    assert np.isfinite(OnnxGraph(to_onnx(network))({"inputs": inputs, "lengths": lengths})["outputs"]).all()


def test_attention_is_a_mean_of_the_real_steps_by_learned_weights(build, assert_chain_gives):
    network = build("attention", head=UNSCALED)
    (kernel, bias), (vector, _) = (layer.get_weights() for layer in network.layers[:2])
    weights = [np.exp(np.tanh(row @ kernel + bias) @ vector[:, 0]) for row in ROWS]
    assert_chain_gives(network, [each @ row / each.sum() for each, row in zip(weights, ROWS, strict=True)])


def after_first_layer(network, values, training):
    flow = Flow(tf.constant(values), None, training, recur_in_keras)
    network.copies[0].chain.blocks[0].apply(flow)
    return flow.values.numpy()


@pytest.mark.parametrize("locked", [True, False])
def test_locked_dropout_drops_the_same_features_at_every_step(build, locked):
    network = build(f"dropout(0.25, locked={locked}) → pool(mean)")
    ones = np.ones((400, 7, 3), "float32")
    dropped = after_first_layer(network, ones, training=True)
    assert_allclose(np.unique(dropped), [0, 1 / 0.75])
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.04)
    assert (dropped == dropped[:, :1]).all() == locked
    assert (dropped != dropped[:1]).any() and (dropped != dropped[:, :, :1]).any()
    assert (after_first_layer(network, ones, training=False) == 1).all()


def test_an_embeddings_dropout_drops_whole_tokens(build):
    network = build("embedding(4, dropout=0.25)", 5)
    tokens = np.random.default_rng(0).integers(5, size=(200, 7), dtype="int32")
    vectors = network.layers[0].get_weights()[0][tokens]
    dropped = after_first_layer(network, tokens, training=True)
    kept = dropped.any(axis=2)
    assert kept.mean() == pytest.approx(0.75, abs=0.04)
    assert_allclose(dropped[kept], vectors[kept] / 0.75, rtol=1e-6)
    assert_allclose(after_first_layer(network, tokens, training=False), vectors)


def test_lstm_100_on_12_features_has_45200_parameters(build):
    network = build("lstm(100)", range(12), Labels(9), fresh=True)
    assert count_parameters(network.copies[0].chain.blocks[0].layers) == 45_200
    assert network.parameters == network.keras_model().count_params() == 45_200 + 909


def test_the_forget_bias_starts_at_one(build):
    for direction in build("bilstm(2)", fresh=True).layers[:2]:
        assert direction.get_weights()[2].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert build("slstm(2)", fresh=True).layers[0].bias.numpy().tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert build("mlstm(1)", fresh=True).layers[0].bias.numpy().tolist() == [0, 1, 0, 0, 0, 0]


def test_the_last_state_of_a_bilstm_is_each_directions_own(build, assert_chain_gives):
    network = build("bilstm(2) → dropout(0.5)", head=UNSCALED)
    forward, backward = network.layers[:2]
    ends = [[*states(lstm, row, forward)[-1], *states(lstm, row[::-1], backward)[-1]] for row in ROWS]
    assert_chain_gives(network, ends)


def test_the_two_directions_meet_at_the_same_step(build, assert_chain_gives):
    network = build("bigru(2) → conv(4, 1) → pool(max)", head=UNSCALED)
    forward, backward = network.copies[0].chain.blocks[0].layers[:2]
    kernel, bias = network.copies[0].chain.blocks[1].layers[0].get_weights()
    both = [np.hstack([states(gru, row, forward), states(gru, row[::-1], backward)[::-1]]) for row in ROWS]
    assert_chain_gives(network, [np.maximum(steps @ kernel[0] + bias, 0).max(axis=0) for steps in both])


def test_patches_are_counted_back_from_the_newest_step(build, assert_chain_gives):
    patches = [np.pad(row, ((-len(row) % 3, 0), (0, 0))).reshape(-1, 9) for row in ROWS]
    network = build("patch(3) → rnn(4)", head=UNSCALED)
    assert_chain_gives(network, [states(rnn, row, network.layers[0])[-1] for row in patches])


def test_conv_is_centred_where_the_whole_sequence_is_known(build, assert_chain_gives):
    network = build("conv(4, 3, activation=tanh) → pool(mean)", head=UNSCALED)
    kernel, bias = network.layers[0].get_weights()
    padded = [np.pad(row, ((1, 1), (0, 0))) for row in ROWS]
    sums = [row[:-2] @ kernel[0] + row[1:-1] @ kernel[1] + row[2:] @ kernel[2] + bias for row in padded]
    assert_chain_gives(network, [np.tanh(row).mean(axis=0) for row in sums])


def test_conv_reads_only_the_past_when_the_next_token_is_predicted(build, in_keras):
    model = build("conv(4, 3, activation=tanh)", 5, NextToken(5)).keras_model()
    tokens = np.array([[1, 2, 3, 4, 1, 2, 3], [1, 2, 3, 0, 1, 2, 3]], "int32")
    (first, second), _ = in_keras(model, tokens, [7, 7])
    assert np.flatnonzero(np.abs(first - second).max(axis=1) > 1e-6).tolist() == [3, 4, 5]


def test_the_next_token_is_trained_on_the_answers_that_are_saved(build, in_keras):
    network = build("conv(4, 3) → lstm(3)", 5, NextToken(5))
    tokens, targets = np.random.default_rng(0).integers(5, size=(2, 3, 7), dtype="int32")
    answers, _ = in_keras(network.keras_model(), tokens, LENGTHS)
    real = np.arange(7) < np.array(LENGTHS)[:, None]
    total, count, _ = network.loss(
        {"inputs": tokens, "lengths": np.int32(LENGTHS)}, np.where(real, targets, -1), False, recur_in_keras
    )
    assert count == sum(LENGTHS)
    assert_allclose(total, -np.take_along_axis(answers, targets[..., None], 2)[real].sum(), rtol=1e-5)


def test_inputs_are_scaled_and_answers_are_in_the_users_units(build, in_keras):
    reads = Scaling(knee=[0, 0.5, 0], mean=[1, 2, 3], spread=[2, 3, 4])
    network = build("", reads, Numbers(Scaling(knee=[0, 2], mean=[50, 1], spread=[10, 0.5]), "squared"))
    last = np.array([row[-1] for row in ROWS])
    last[:, 1] = np.arcsinh(last[:, 1] / 0.5)
    kernel, bias = network.copies[0].output.dense.get_weights()
    plain, logged = ((last - reads.mean) / reads.spread @ kernel + bias).T
    answers, _ = in_keras(network.keras_model(), INPUTS, LENGTHS)
    assert_allclose(answers.T, [plain * 10 + 50, 2 * np.sinh(logged * 0.5 + 1)], rtol=1e-5)


def forecasts(never_negative=False, widening=1.0):
    return Quantiles(7, 2, "absolute", [1e-6] * 3, [never_negative] * 3, widening)


def test_window_scaling_follows_a_series_to_any_level_and_spread(build, in_keras):
    model = build("gru(3)", head=forecasts(), scaling="window").keras_model()
    answers, moved = (in_keras(model, inputs, [7, 4, 2])[0] for inputs in (INPUTS, INPUTS * 20 + 100))
    assert_allclose((moved - 100) / 20, answers, atol=1e-3)


def test_shared_channels_are_each_forecast_alone_by_one_network(build, in_keras):
    model = build("gru(3)", range(4), forecasts(), shared_channels=True).keras_model()
    inputs = np.concatenate([INPUTS, INPUTS[::-1, :, :1]], axis=2)
    answers, _ = in_keras(model, inputs, LENGTHS)
    copied, _ = in_keras(model, inputs[:, :, [2, 2, 0, 3]], LENGTHS)
    assert_allclose(copied, answers[:, :, [2, 2, 0]], atol=1e-6)


def test_an_interval_holds_its_forecast_and_widens_about_it(build, in_keras):
    network = build("", head=forecasts())
    narrow, _ = in_keras(network.keras_model(), INPUTS, LENGTHS)
    network.set_head(forecasts(widening=3.0))
    wide, _ = in_keras(network.keras_model(), INPUTS, LENGTHS)
    assert (narrow[..., 1] < narrow[..., 0]).all() and (narrow[..., 0] < narrow[..., 2]).all()
    assert_allclose(wide - narrow[..., :1], 3 * (narrow - narrow[..., :1]), atol=1e-5)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_a_chains_grid_is_half_normals_read_at_the_calibrated_places(build, in_keras, loss):
    network = build("", head=forecasts())
    forecast, lower, upper = np.split(in_keras(network.keras_model(), INPUTS, LENGTHS)[0], 3, axis=-1)
    places = np.array([0.5 * SCORES - 0.1 * (loss == "squared"), 2 * SCORES])  # of each step ahead
    network.set_head(replace(forecasts(), loss=loss, grid=True, calibration=places.tolist()))
    outputs, (grid, mean) = in_keras(network.keras_model(), INPUTS, LENGTHS)
    spread = np.where(places[:, None] < 0, forecast - lower, upper - forecast) / 1.644854
    assert_allclose(grid, forecast + places[:, None] * spread, atol=1e-4)
    assert_allclose(outputs, np.concatenate([forecast, grid[..., [2, 12]]], axis=-1), atol=1e-5)
    if loss == "squared":
        assert_allclose(mean, forecast[..., 0], atol=1e-5)


def test_a_forecast_is_not_negative_unless_its_history_is(build, in_keras):
    inputs = np.abs(INPUTS)
    inputs[0, 0, 1] = -1
    free, bound = (
        in_keras(build("", head=forecasts(never_negative, 9.0)).keras_model(), inputs, LENGTHS)[0]
        for never_negative in (False, True)
    )
    expected = np.maximum(free, 0)
    expected[0, :, 1] = free[0, :, 1]
    assert (free[0, :, 1] < 0).any() and (free[1:] < 0).any()
    assert_allclose(bound, expected, atol=1e-6)
