"""Calibration of a model whose errors are known: it always gives the grid of one distribution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import expon, norm, poisson, t

from seqkit.data.spans import Examples, Spans
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.tasks.forecasting.calibration import fit_calibration, knot_weights, reading_matrix
from seqkit.tasks.forecasting.grid import HIGH, LOW, MEDIAN, from_distribution
from seqkit.tasks.predictors import FunctionPredictor

NORMAL = norm.ppf(LEVELS)


def noise(origins, horizon=12):
    return np.random.default_rng(0).normal(size=(origins, horizon))


def calibrated(grids, truth, gap=0, **options):
    """Returns the first origin's (horizon, levels) grid after calibration on (origins, horizon) values.

    The horizons follow each other in one series, unless a `gap` makes each a series of its own.
    """
    origins, horizon = truth.shape
    first, grids = np.atleast_2d(grids)[0], np.broadcast_to(grids, (origins, len(LEVELS)))
    outputs = from_distribution(np.column_stack([grids, np.zeros(origins)]))[:, None, None].repeat(horizon, 1)
    values, stride = np.pad(truth.astype(float), ((0, 0), (0, gap))).reshape(-1, 1), horizon + gap
    spans = Spans(values, np.arange(origins) * stride, np.full(origins, horizon))
    model = FunctionPredictor("", lambda examples: outputs[examples.targets.starts // stride])
    places = fit_calibration(model, Examples({"inputs": spans}, spans), **options) or [NORMAL]
    return knot_weights(len(places), horizon).T @ [first @ reading_matrix(knot) for knot in places]


@pytest.mark.parametrize("pretrained", [False, True])
def test_each_step_ahead_gets_its_own_width(pretrained):
    spread = np.sqrt(np.arange(1, 13)) / 2
    grid = calibrated(NORMAL, noise(2000) * spread, pretrained=pretrained)
    np.testing.assert_allclose(norm.cdf(grid / spread[:, None]), np.tile(LEVELS, (12, 1)), atol=0.025)
    assert (np.diff(grid[:, HIGH]) > 0).all()


def test_one_wild_horizon_hardly_moves_a_pretrained_grid():
    np.testing.assert_allclose(calibrated(NORMAL, noise(1) + 30, pretrained=True) - NORMAL, 0, atol=0.3)


def test_one_wild_period_of_many_series_counts_for_less_than_many_periods():
    many, one = (calibrated(NORMAL, 2 * noise(1000), gap, pretrained=True)[:, HIGH] for gap in (0, 1))
    np.testing.assert_allclose(many / NORMAL[HIGH], 2, atol=0.1)
    np.testing.assert_allclose(one / NORMAL[HIGH], 1.4, atol=0.1)


def test_without_true_values_nothing_changes():
    for truth in (noise(0), noise(3) * np.nan):
        np.testing.assert_allclose(calibrated(NORMAL, truth, pretrained=True) - NORMAL, 0, atol=1e-9)


def test_a_new_network_is_widened_in_full_and_further_on_few_origins():
    truth = 6 * np.tile(noise(3), (300, 1))
    many, few = (calibrated(NORMAL, truth[:count], pretrained=False)[:, HIGH].mean() for count in (900, 3))
    assert many == pytest.approx(np.quantile(np.abs(truth), 0.9), rel=0.1)
    assert few == pytest.approx(many * t.ppf(0.95, 3) / norm.ppf(0.95), rel=0.1)


def test_a_surprise_that_all_series_share_does_not_tilt_the_grid():
    grid = calibrated(NORMAL, noise(1000) + 1, pretrained=True)
    np.testing.assert_allclose(grid, -grid[:, ::-1], atol=1e-6)


def test_the_median_leaves_a_forecast_of_the_mean():
    truth = np.random.default_rng(0).exponential(size=(3000, 2))
    grid = calibrated(1 + NORMAL, truth, pretrained=False, move_median=True)
    np.testing.assert_allclose(grid[:, [LOW, MEDIAN, HIGH]] - expon.ppf([0.05, 0.5, 0.95]), 0, atol=0.15)


@pytest.mark.parametrize("pretrained", [False, True])
@pytest.mark.parametrize("rate", [0, 0.016, 0.3])
def test_a_right_grid_of_mostly_zero_counts_stays(rate, pretrained):
    grid, truth = poisson.ppf(LEVELS, rate), np.random.default_rng(0).poisson(rate, (5000, 6))
    np.testing.assert_allclose(calibrated(grid, truth, pretrained=pretrained) - grid, 0, atol=0.1)


@pytest.mark.parametrize("pretrained", [False, True])
def test_surprises_in_flat_series_do_not_widen_the_others(pretrained):
    grids = np.outer(np.tile([1, 1, 1e-7, 0], 500), NORMAL)
    np.testing.assert_allclose(calibrated(grids, noise(2000), pretrained=pretrained) - NORMAL, 0, atol=0.2)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 0, 0.1, -2, 5, 1e9]), min_size=1), st.booleans(), st.booleans())
def test_any_values_leave_the_grid_in_order_and_the_forecast_in_its_interval(values, pretrained, move_median):
    truth = np.resize(values, (len(values), 5))
    grid = calibrated(NORMAL, truth, pretrained=pretrained, move_median=move_median)
    assert (np.diff(grid) >= -1e-9).all()
    assert (grid[:, LOW] < 0).all() and (grid[:, HIGH] > 0).all()
    assert move_median or not grid[:, MEDIAN].any()
