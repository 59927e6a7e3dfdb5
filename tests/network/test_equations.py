"""Layers, adapters and heads against their definitions, worked in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from seqkit.data.scaling import Scaling
from seqkit.network.model import count_parameters
from seqkit.network.recurrence import recur_in_keras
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


def states(cell, steps, layer):
    return np.array(list(cell(steps, *layer.get_weights())))


@pytest.fixture
def assert_chain_gives(in_keras):
    def check(network, vectors):
        kernel, bias = network.members[0].output.dense.get_weights()
        answers, _ = in_keras(network.keras_model(), INPUTS, LENGTHS)
        assert_allclose(answers, np.array(vectors) @ kernel + bias, atol=1e-5)

    return check


@pytest.mark.parametrize("cell", [lstm, gru, rnn])
def test_a_recurrent_layer_equals_its_equations(build, assert_chain_gives, cell):
    network = build(f"{cell.__name__}(4)", head=UNSCALED)
    assert_chain_gives(network, [states(cell, row, network.layers[0])[-1] for row in ROWS])


def test_lstm_100_on_12_features_has_45200_parameters(build):
    network = build("lstm(100)", range(12), Labels(9), fresh=True)
    assert count_parameters(network.members[0].chain.blocks[0].layers) == 45_200
    assert network.parameters == network.keras_model().count_params() == 45_200 + 909


def test_the_forget_bias_starts_at_one(build):
    for direction in build("bilstm(2)", fresh=True).layers[:2]:
        assert direction.get_weights()[2].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


def test_the_last_state_of_a_bilstm_is_each_directions_own(build, assert_chain_gives):
    network = build("bilstm(2) → dropout(0.5)", head=UNSCALED)
    forward, backward = network.layers[:2]
    ends = [[*states(lstm, row, forward)[-1], *states(lstm, row[::-1], backward)[-1]] for row in ROWS]
    assert_chain_gives(network, ends)


def test_the_two_directions_meet_at_the_same_step(build, assert_chain_gives):
    network = build("bigru(2) → conv(4, 1) → pool(max)", head=UNSCALED)
    forward, backward = network.members[0].chain.blocks[0].layers[:2]
    kernel, bias = network.members[0].chain.blocks[1].layers[0].get_weights()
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
        tokens, np.array(LENGTHS, "int32"), np.where(real, targets, -1), False, recur_in_keras
    )
    assert count == sum(LENGTHS)
    assert_allclose(total, -np.take_along_axis(answers, targets[..., None], 2)[real].sum(), rtol=1e-5)


def test_inputs_are_scaled_and_answers_are_in_the_users_units(build, in_keras):
    reads = Scaling(knee=[0, 0.5, 0], mean=[1, 2, 3], spread=[2, 3, 4])
    network = build("", reads, Numbers(Scaling(knee=[0, 2], mean=[50, 1], spread=[10, 0.5]), "squared"))
    last = np.array([row[-1] for row in ROWS])
    last[:, 1] = np.arcsinh(last[:, 1] / 0.5)
    kernel, bias = network.members[0].output.dense.get_weights()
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
