import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.data.spans import FUTURE, INPUTS, Examples, Spans
from seqkit.tasks.baselines.rivals import WithRivals
from seqkit.tasks.baselines.storage import load_baseline, save_baseline
from seqkit.tasks.forecasting.baselines import fit_forecasters
from seqkit.tasks.forecasting.baselines.harmonic import HarmonicRegression
from seqkit.tasks.forecasting.baselines.intermittent import Croston
from seqkit.tasks.forecasting.baselines.smoothing import ALPHAS, ExponentialSmoothing, Theta

pytestmark = pytest.mark.filterwarnings("error")

REGRESSION = "regression on lags and inputs"


def origins(series, horizon, window=4096, past=None, known=None):
    """An example for each origin of one series, from its first row on."""
    values = np.asarray(series, float).reshape(len(series), -1)
    features = np.column_stack([values, *(one for one in (past, known) if one is not None)])
    ends = np.arange(1, len(values) - horizon + 1)
    ahead, lengths = np.full(len(ends), horizon), ends.clip(max=window)
    inputs = {INPUTS: Spans(features, ends - lengths, lengths)}
    if known is not None:
        inputs[FUTURE] = Spans(known.reshape(len(known), -1), ends, ahead)
    return Examples(inputs, Spans(values, ends, ahead))


def forecast(method, history):
    values = np.asarray(history, float)[:, None]
    return method(Examples.of(Spans.packed(values, np.array([len(values)]))))[0, :, 0, 0]


def errors(examples, seasons, held_out=100):
    """Each method's lowest MAE on the last examples."""
    horizon, found = int(examples.targets.lengths[0]), {}
    train, test = examples[: -held_out - horizon], examples[-held_out:]
    for method in fit_forecasters(train, seasons, horizon):
        error = np.abs(method(test)[..., 0] - test.targets.padded()).mean()
        found[method.name] = min(error, found.get(method.name, np.inf))
    return found


def test_the_simplest_methods_follow_their_definitions():
    methods = {one.name: one for one in fit_forecasters(origins([1, 2, 9, 0, 3, 3], 4), [3], 4)}
    expected = {
        "naive (last value)": [10] * 4,
        "seasonal naive (3 steps)": [2, 6, 10, 2],
        "drift": [12, 14, 16, 18],
        "training median": [2.5] * 4,
        "training mean": [3] * 4,
        "median of the history": [5] * 4,
        "mean of the history": [5.5] * 4,
    }
    assert {name: forecast(methods[name], [4, 2, 6, 10]).tolist() for name in expected} == expected
    assert forecast(methods["seasonal naive (3 steps)"], [4, 2]).tolist() == [2] * 4


def test_last_year_is_offered_by_date_and_by_weekday():
    methods = fit_forecasters(origins(np.ones(5), 1), [7, 365], 1)
    repeated = [forecast(one, np.arange(400))[0] for one in methods if one.name.startswith("seasonal")]
    assert repeated == [400 - 7, 400 - 365, 400 - 364]


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 7]), min_size=1, max_size=40))
def test_crostons_method_equals_its_recursion(demands):
    size = interval = None
    since = 0
    for demand in demands:
        since += 1
        if demand:
            size = demand if size is None else size + 0.1 * (demand - size)
            interval = since if interval is None else interval + 0.1 * (since - interval)
            since = 0
    assert forecast(Croston(1, 1), demands) == pytest.approx(0.95 * size / interval if size else 0)


def test_theta_equals_smoothing_with_half_the_slope_as_drift():
    random = np.random.default_rng(0)
    series = 50 + random.normal(0.3, 1, 60).cumsum() + random.normal(0, 2, 60)

    def smoothed(alpha):
        level, squares = series[: int(1 / alpha)].mean(), 0
        for value in series:
            level, squares = level + alpha * (value - level), squares + (value - level) ** 2
        return squares, level, alpha

    _, level, alpha = min(map(smoothed, ALPHAS))
    drift = np.polyfit(np.arange(60), series, 1)[0] / 2
    expected = level + drift * (np.arange(5) + 1 / alpha - (1 - alpha) ** 60 / alpha)
    np.testing.assert_allclose(forecast(Theta(5, 1, np.array([], np.int64)), series), expected)


@pytest.mark.parametrize("months", [24, 36, 101])
@pytest.mark.parametrize("additive", [False, True])
def test_smoothing_continues_trend_and_season_better_than_last_year_does(months, additive):
    random, time = np.random.default_rng(0), np.arange(months + 12)
    pattern = np.array([-2, -3, 0, 1, 0, -1, -1, -2, 0, 1, 2, 5])[time % 12]
    truth = time / 2 + 10 * pattern - 20 if additive else (100 + time) * (1 + pattern / 10)
    history = truth[:months] + random.normal(0, 0.5, months)
    error = np.abs(forecast(ExponentialSmoothing(12, 1, np.array([12])), history) - truth[months:]).mean()
    assert error < 0.6 * np.abs(history[-12:] - truth[months:]).mean()


def test_harmonic_regression_continues_a_trend_with_weekly_and_yearly_seasons():
    time = np.arange(1000 + 365)
    series = 50 + time / 100 + np.array([0, 1, 1, 2, 3, 9, 7])[time % 7] + np.sin(6 * np.pi * time / 365 + 1)
    method = HarmonicRegression(365, 1, np.array([7, 365]))
    np.testing.assert_allclose(forecast(method, series[:1000]), series[1000:])


@pytest.mark.parametrize("effect", ["known", "square", "past"])
def test_the_regression_finds_an_inputs_effect(effect):
    random = np.random.default_rng(0)
    known, past = random.normal(size=(2, 800))
    signal = {"known": known, "square": known**2, "past": np.roll(past, 5)}[effect]
    found = errors(origins(5 * signal + random.normal(size=800), 4, past=past, known=known), [])
    assert found.pop(REGRESSION) < 1  # the noise alone gives 0.8
    assert min(found.values()) > 2.5


def test_the_regression_gives_each_target_its_own_effects_and_skips_gaps():
    random = np.random.default_rng(0)
    known = random.normal(size=600)
    examples = origins(np.outer(known, [5, -500]) + random.normal(size=(600, 2)) * [1, 100], 2, known=known)
    examples.targets.values[:400][random.random((400, 2)) < 0.2] = np.nan
    method = next(one for one in fit_forecasters(examples[:400], [], 2) if one.name == REGRESSION)
    error = np.abs(method(examples[450:])[..., 0] - examples[450:].targets.padded()).mean(axis=(0, 1))
    assert (error < [1.1, 110]).all()


@pytest.fixture(scope="module")
def methods():
    return fit_forecasters(origins(np.random.default_rng(0).poisson(1, 80), 9), [2, 6], 9)


@settings(deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([0, 0, 1e-3, 1, 1, 2, 1e9]), min_size=1, max_size=30))
def test_any_history_that_was_never_negative_gets_a_finite_forecast_that_is_not(methods, history):
    for method in methods:
        values = forecast(method, history)
        assert np.isfinite(values).all(), method.name
        assert values.min() >= 0 or method.name == "ridge regression on the window"


@pytest.mark.parametrize("length", [1, 2, 13, 50])
def test_a_constant_history_stays_constant(methods, length):
    for method in methods:
        if not method.name.startswith(("training", "Croston")):
            np.testing.assert_allclose(forecast(method, [-7.5] * length), -7.5, err_msg=method.name)


def test_without_training_windows_the_methods_that_need_none_remain():
    names = {one.name for one in fit_forecasters(origins(np.arange(36), 12)[:0], [12], 12)}
    assert {"seasonal naive (12 steps)", "Theta method", "exponential smoothing"} <= names
    assert not {"training median", REGRESSION} & names


def test_long_windows_and_horizons_stay_small(tmp_path):
    examples = origins(np.random.default_rng(0).normal(size=6000), 720)
    candidates = fit_forecasters(examples[::10], [24, 168], 720)
    save_baseline(WithRivals(list({one.name: one for one in candidates}.values())), tmp_path / "all.npz")
    assert (tmp_path / "all.npz").stat().st_size < 2.5e6
    for method in load_baseline(tmp_path / "all.npz").members:
        method(examples[:1])  # which may import and compile
        tracemalloc.start()
        method(examples[-1000:])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 30e6, method.name  # the outputs take 23 MB, and a copy of the windows 33 MB
