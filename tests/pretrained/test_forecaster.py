"""What the shipped forecaster does, on series written out here and not drawn from its generator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.runtime import forecast

LOWER, MEDIAN, UPPER, MEAN = (*map(LEVELS.index, (0.05, 0.5, 0.95)), -1)
SEASONS = st.sampled_from([[], [2], [12], [52], [7, 365], [24, 168], [5, 12], [1440, 10080], [86400]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def error(forecasts, truth):
    return np.abs(forecasts[:, :, MEDIAN] - truth).mean()


def coverage(forecasts, truth):
    return ((forecasts[:, :, LOWER] <= truth) & (truth <= forecasts[:, :, UPPER])).mean()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.none() | st.sampled_from([0.0, 1.0]) | st.floats(-1e30, 1e30), max_size=40),
    st.floats(-1e30, 1e30),
    SEASONS,
    st.sampled_from([1, 13, 720]),
    st.booleans(),
)
def test_any_history_gives_finite_quantiles_that_do_not_cross(rest, first, seasons, horizon, with_inputs):
    history = np.array([[first, *rest]], float)
    known = np.arange(history.size + horizon)[None, :, None] % np.array([1, 2, 2, 7.0])
    inputs = {"known": known, "past": known[:, : history.size]} if with_inputs else {}
    forecasts = forecast(history, seasons, horizon, **inputs)
    assert np.isfinite(forecasts).all()
    assert (np.diff(forecasts[:, :, :-1]) >= -1e-6 * np.abs(forecasts).max()).all()
    assert np.nanmin(history) < 0 or forecasts.min() >= 0


def test_a_forecast_depends_on_neither_its_batch_nor_its_units(rng):
    history = 20 + rng.normal(size=(3, 300)).cumsum(axis=1) / 3
    history[0, :-40] = np.nan
    alone = forecast(history[:1, -40:], [12], 6)
    assert_allclose(forecast(history, [12], 6)[:1], alone, rtol=1e-4)
    assert_allclose(forecast(history[:1] * 1e12, [12], 6), alone * 1e12, rtol=1e-4)


def test_a_level_too_high_for_float32_keeps_its_season():
    values = 1e12 + np.tile([0.0, 5, 1, -3], 12)[None]
    assert error(forecast(values[:, :-4], [4], 4), values[:, -4:]) < 0.3


def test_the_interval_holds_noise_and_widens_as_the_history_shrinks(rng):
    values = rng.normal(100, 10, (300, 101))
    forecasts = [forecast(values[:, -rows - 1 : -1], [], 1) for rows in (1, 3, 10, 100)]
    widths = [(each[:, :, UPPER] - each[:, :, LOWER]).mean() for each in forecasts]
    assert min(widths[:2]) > widths[2] > widths[3] > 30
    assert all(coverage(each, values[:, -1:]) > 0.8 for each in forecasts)


def test_it_forecasts_two_seasons_through_gaps_and_outliers(rng):
    hours = np.arange(24 * 7 * 7)
    pattern = 50 + np.where(hours // 24 % 7 < 5, 20, 4) * np.sin(hours * np.pi / 12)
    values = pattern + rng.normal(size=(4, len(hours))) + 40 * (rng.random((4, len(hours))) < 0.005)
    values[rng.random(values.shape) < 0.1] = np.nan
    assert error(forecast(values[:, :-168], [24, 168], 168), pattern[-168:]) < 1


def test_a_season_grows_with_its_level(rng):
    months = np.arange(108)
    pattern = 100 * 1.01**months * (1 + 0.3 * np.sin(months * np.pi / 6))
    values = pattern * rng.normal(1, 0.01, (10, 108))
    assert error(forecast(values[:, :96], [12], 12), pattern[96:]) < 0.025 * pattern[96:].mean()


def test_the_mean_of_mostly_zero_demand_adds_up(rng):
    demand = (rng.random((200, 80)) < 0.25) * rng.integers(1, 8, (200, 80))
    forecasts = forecast(demand.astype(float), [12], 6)
    assert forecasts[:, :, MEAN].mean() == pytest.approx(1, rel=0.2)
    assert np.median(forecasts[:, :, MEDIAN]) == 0


def test_a_first_order_after_months_of_none_is_not_forecast_to_recur_every_month():
    forecasts = forecast(np.array([[0.0] * 26 + [30]]), [12], 12)
    assert forecasts[:, :, MEAN].mean() < 20


def test_a_constant_is_forecast_as_itself_and_zeros_as_zero():
    forecasts = forecast(np.array([[5.0] * 20, [0.0] * 20]), [12], 3)
    assert_allclose(forecasts[0, :, MEDIAN], 5)
    assert not forecasts[1].any()


def test_known_inputs_are_used_and_idle_ones_do_little_harm(rng):
    known = np.dstack([rng.random((40, 110)) < 0.2, rng.normal(size=(40, 110, 5))])
    plain = 100 * np.exp(0.02 * rng.normal(size=(40, 110)).cumsum(axis=1) + rng.normal(0, 0.05, (40, 110)))
    promoted = plain * (1 + known[:, :, 0])
    usual = error(forecast(plain[:, :100], [], 10), plain[:, 100:])
    assert error(forecast(plain[:, :100], [], 10, known), plain[:, 100:]) < 1.05 * usual
    forecasts = forecast(promoted[:, :100], [], 10, known)
    assert error(forecasts, promoted[:, 100:]) < 1.4 * usual
    assert 0.8 < coverage(forecasts, promoted[:, 100:]) < 0.98


def test_a_past_input_that_leads_the_target_is_used_as_far_as_it_reaches(rng):
    past = rng.normal(size=(100, 209, 1))
    values = 3 * past[:, :-3, 0] + rng.normal(0, 0.5, (100, 206))
    forecasts = forecast(values[:, :200], [], 6, past=past[:, 3:203])
    assert error(forecasts[:, :3], values[:, 200:203]) < 0.7
    assert coverage(forecasts[:, 3:], values[:, 203:]) > 0.8
