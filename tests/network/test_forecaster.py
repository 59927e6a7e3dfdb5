"""The pretrained forecaster's network, whatever its weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from seqkit.network.forecaster.model import PretrainedForecaster
from seqkit.network.forecaster.shipping import graphs_of
from seqkit.network.quantiles import mean_of
from seqkit.pretrained.forecaster import runtime
from seqkit.pretrained.forecaster.files import FOLDER
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import plan, plan_forecasts, usable_seasons
from seqkit.pretrained.forecaster.synthetic import synthetic_series
from seqkit.training.fused import recur_fastest


@pytest.fixture(scope="module")
def forecaster():
    forecaster = PretrainedForecaster()
    forecaster.load_weights()
    return forecaster


def series(seasons, steps, count=12):
    values = synthetic_series(np.random.default_rng(0), count, steps, *usable_seasons(seasons))
    values[np.arange(steps) < np.linspace(0, steps * 0.6, count)[:, None]] = np.nan
    return values


def quantiles(forecaster, history, tables, **inputs):
    values, observed = np.nan_to_num(history).astype("float32"), (~np.isnan(history)).astype("float32")
    return forecaster(values, observed, tables, recur_fastest, **inputs).quantiles.numpy()


def assert_alike(actual, expected, history):
    size = np.nanmax(np.abs(history), axis=1)[:, None, None] + 1e-9
    assert_allclose(actual / size, expected / size, atol=2e-3, rtol=2e-3)


def test_the_shipped_graphs_are_those_of_the_shipped_weights_and_the_code(forecaster):
    for name, graph in graphs_of(forecaster).items():
        assert graph == (FOLDER / f"{name}.onnx").read_bytes(), "run make pretrain"


def test_the_shipped_files_fit_in_four_megabytes():
    assert sum(path.stat().st_size for path in FOLDER.iterdir() if path.is_file()) < 4_000_000


@pytest.mark.parametrize("with_inputs", [False, True])
def test_onnx_runtime_agrees_with_keras(forecaster, with_inputs):
    history, rng = series([6, 42], 150), np.random.default_rng(1)
    shapes = {"known": (12, 160, 2), "past": (12, 150, 1)} if with_inputs else {}
    inputs = {name: rng.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    expected = quantiles(forecaster, history, plan([6, 42], 150, 10), **inputs)
    assert_alike(runtime.forecast(history, [6, 42], 10, **inputs)[:, :, :-1], expected, history)


@pytest.mark.parametrize("seasons", [[], [12], [4, 28]])
def test_pretraining_reads_nothing_after_an_origin(forecaster, seasons):
    history = series(seasons, 60)
    tables = plan_forecasts(seasons, 60, np.full(40, 42), np.arange(1, 41))
    changed = history.copy()
    changed[:, 42:] = -changed[:, :41:-1]
    assert_alike(quantiles(forecaster, changed, tables), quantiles(forecaster, history, tables), history)


def test_the_mean_of_a_grid_is_that_of_its_distribution():
    exponential = -np.log1p(-np.array(LEVELS, "float32"))
    assert float(mean_of(exponential)) == pytest.approx(1, abs=0.02)
    assert float(mean_of(np.full(len(LEVELS), 3, "float32"))) == pytest.approx(3)
