"""Predictions respect a bound that the data shows, and no bound is seen where there is none."""

import numpy as np
import onnxruntime
import polars as pl
import pytest

from seqkit.tasks.bounds import infer_bounds

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

NOISE = np.random.default_rng(0).normal(size=300)
QUICK = {"layers": "lstm(4) → dense", "train": {"epochs": 2}}


@pytest.mark.parametrize(
    ("name", "values", "limits"),
    [
        ("beds", np.minimum((230 + 20 * NOISE).round(), 250), (None, 250)),
        ("pumped", np.maximum(15 + 5 * NOISE, 12), (12, None)),
        ("uptime", 100 - 3 * NOISE**2, (None, 100)),
        ("hits", 1 / (1 + np.exp(-3 - NOISE)), (None, 1)),
        ("adopted_pct", np.linspace(20, 95, 300), (None, 100)),
        ("customers", np.linspace(20, 99, 300) + NOISE / 3, (None, None)),
        ("fahrenheit", 65 + 10 * NOISE, (None, None)),
        ("orders", np.random.default_rng(0).poisson(0.3, 300).clip(0, 2) * 1.0, (None, None)),
        ("price", np.repeat([110.0, 120, 130], 100), (None, None)),
        ("growth_pct", 100 + 10 * NOISE, (None, None)),
    ],
)
def test_a_bound_needs_evidence(name, values, limits):
    assert infer_bounds(name, values) == limits


def test_forecasts_stay_under_each_series_capacity_until_it_is_passed(train, tmp_path):
    rows = pl.concat(
        pl.DataFrame({"lot": lot, "cars": np.minimum(size * (1 + NOISE / 10), size)})
        for lot, size in (("small", 80.0), ("large", 250.0))
    )
    rows.write_csv(tmp_path / "d.csv")
    data = {"train": tmp_path / "d.csv", "id": "lot", "window": 12, "horizon": 2}
    run = train({"task": "forecasting", "data": data, **QUICK}, tmp_path / "run")
    assert run.predict()["cars_upper"].to_list() == [80, 80, 250, 250]
    assert (run.predict(rows.with_columns(pl.col("cars") * 2))["cars"].to_numpy() > [80, 80, 250, 250]).all()
    feed = {"inputs": np.float32(rows["cars"].tail(12))[None, :, None], "lengths": np.int32([12])}
    assert onnxruntime.InferenceSession(run.path / "model.onnx").run(None, feed)[0].max() == 250


def test_regression_stays_within_its_bounds(train, tmp_path):
    x = np.repeat(NOISE[:, None], 3, axis=1)
    np.savez(tmp_path / "d.npz", x=x, y=np.clip(50 + 60 * NOISE, 0, 100))
    keys = {"layers": "pool(mean) → dense", "train": {"epochs": 15, "learning_rate": 0.05}}
    run = train({"task": "regression", "data": {"train": tmp_path / "d.npz"}, **keys}, tmp_path / "run")
    assert run.predict([[-9.0] * 3, [9.0] * 3])["prediction"].to_list() == [0, 100]
