"""`--quantiles` reads one grid, wherever a forecast is asked for."""

import json
import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import norm
from starlette.testclient import TestClient

import seqkit
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app
from seqkit.tasks.forecasting.grid import quantile

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

FORMAT_1 = Path(__file__).parents[2] / "stored/format-1/forecasting/run"
HIGH_LEVEL = 1e9  # which float32 cannot hold, so the run takes it off
COLUMNS = [name + end for name in ("sales", "meter") for end in ("", "_lower", "_upper", "_q0.75", "_q0.1")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    file, random = tmp_path_factory.mktemp("quantiles") / "series.csv", np.random.default_rng(0)
    columns = {"sales": random.poisson(1.0, 300), "meter": HIGH_LEVEL + random.normal(size=300)}
    pl.DataFrame(columns).write_csv(file)
    return file


@pytest.fixture(scope="module")
def recipe(data):
    keys = {"train": data, "target": ["sales", "meter"], "window": 8, "horizon": 3}
    head = {"ensemble": 1, "loss": "absolute"}  # or else small counts are forecast by their mean
    return {"task": "forecasting", "data": keys, "layers": "rnn(2)", "head": head, "train": {"epochs": 2}}


@pytest.fixture(scope="module")
def run(recipe, data, train):
    return train(recipe, data.parent / "run")


@given(st.floats(0.01, 0.99))
def test_any_quantile_of_a_normal_distribution_is_exact(level):
    assert quantile(norm.ppf(LEVELS, 50, 4), level) == pytest.approx(norm.ppf(level, 50, 4))


def test_quantiles_are_in_order_within_bounds_and_agree_with_the_interval(run):
    levels = np.arange(1, 100) / 100
    forecast = run.predict(quantiles=levels)
    for name in ("sales", "meter"):
        assert (np.diff(forecast.select(f"^{name}_q.*$").to_numpy()) >= 0).all()
        for column, level in ((name, 0.5), (f"{name}_lower", 0.05), (f"{name}_upper", 0.95)):
            assert forecast[column].to_list() == forecast[f"{name}_q{level}"].to_list()
    assert forecast["sales_q0.01"].to_list() == [0, 0, 0]
    np.testing.assert_allclose(forecast["meter_q0.84"] - HIGH_LEVEL, 1, atol=1)
    assert_frame_equal(forecast.drop("^.*_q.*$"), run.predict())


def test_the_command_a_stream_and_the_server_give_the_quantiles_of_python(run, data, cli, monkeypatch):
    expected = run.predict(data, quantiles=[0.75, 0.1])
    assert expected.columns == ["step", *COLUMNS]
    monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(data.read_bytes())))
    client = TestClient(create_app(RunFolder.open(run.path), None), "http://127.0.0.1:8000")
    served = client.post("/predict?quantiles=0.75,0.1", json=pl.read_csv(data).to_dicts())
    for found in (
        cli("predict", run.path, data, "--quantiles", "0.75,0.1", "--plot", data.parent / "a.svg").table(),
        cli("stream", run.path, "--quantiles", "0.75, 0.10").table().tail(3),
        pl.DataFrame(served.json()),
    ):
        np.testing.assert_allclose(found[COLUMNS], expected[COLUMNS], rtol=0, atol=1e-4)
    assert '"quantiles"' in client.get("/openapi.json").text


def test_held_out_quantiles_are_those_of_the_same_rows_in_a_file(run, data, cli, tmp_path):
    def written(*arguments):
        assert cli("evaluate", run.path, *arguments, "-o", tmp_path / "out.parquet").status == 0
        return pl.read_parquet(tmp_path / "out.parquet")

    held_out = written("--quantiles", "0.75,0.1")
    assert held_out.columns == [
        "origin",
        "step",
        "sales_true",
        "meter_true",
        *COLUMNS,
        "baseline_sales",
        "baseline_meter",
    ]
    assert_frame_equal(held_out, written(data, "--quantiles", "0.75,0.1").tail(len(held_out)).drop("learned"))
    assert_frame_equal(held_out.drop("^.*_q.*$"), written())


def test_a_run_too_large_to_keep_its_grid_asks_for_a_file(recipe, train, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("seqkit.workflows.train.score.MAX_KEPT_BYTES", 15_000)
    small, output = train(recipe, tmp_path / "run"), tmp_path / "out.csv"
    assert "Name a file to score" in cli("evaluate", small.path, "--quantiles", "0.1", "-o", output).err
    assert cli("evaluate", small.path, "-o", output).status == 0
    assert pl.read_csv(output).height == 3 * small.evaluate()["examples"]


def test_an_export_describes_its_grid_and_the_mean_lies_in_it(run, cli, tmp_path):
    assert cli("export", run.path, "--to", "onnx", "-o", tmp_path / "model.onnx").status == 0
    described = json.loads((tmp_path / "model.json").read_bytes())
    shapes = {one["name"]: one["shape"][1:] for one in described["graphs"]["model"]["outputs"]}
    assert shapes == {"outputs": [3, 2, 3], "quantiles": [3, 2, 15], "mean": [3, 2]}
    assert described["levels"] == list(LEVELS)
    window = np.array([[[step % 3, HIGH_LEVEL + step % 2] for step in range(8)]])
    returned = RunFolder.open(run.path).graph({"inputs": window, "lengths": np.int32([8])})
    evenly = np.mean([quantile(returned["quantiles"], level) for level in np.arange(1, 100) / 100], axis=0)
    np.testing.assert_allclose(returned["mean"], evenly, rtol=0, atol=0.05)


@pytest.mark.parametrize(
    ("levels", "said"),
    [
        ("0.001", "from 0.01 to 0.99. A forecast says nothing of rarer values"),
        ("10,90", "has 10, but each must be from 0.01 to 0.99. Write P90 as 0.9"),
        ("nan", "from 0.01 to 0.99"),
        ("p10", "must be numbers, as in 0.1,0.5,0.9"),
        ("", "must be numbers"),
        (",".join(f"0.1{at:03}" for at in range(100)), "100 levels, and the limit is 99"),
    ],
    ids=lambda value: value[:12],
)
def test_levels_that_the_grid_cannot_give_are_refused(run, cli, levels, said):
    outcome = cli("predict", run.path, "--quantiles", levels)
    assert (outcome.status, said in outcome.err) == (2, True), outcome.err


def test_quantiles_are_refused_where_they_would_be_ignored(run, cli):
    assert "Write those with -o FILE" in cli("evaluate", run.path, "--quantiles", "0.1").err
    with pytest.raises(seqkit.UserError, match="no meaning for regression"):
        seqkit.load(FORMAT_1.parents[1] / "regression/run").predict(quantiles=0.1)


@pytest.mark.parametrize("command", ["predict", "stream", "evaluate"])
def test_a_run_of_format_1_says_that_it_has_only_its_interval(cli, command, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO()))
    output = ["-o", tmp_path / "out.csv"] if command == "evaluate" else []
    outcome = cli(command, FORMAT_1, "--quantiles", "0.1", *output)
    assert (outcome.status, "only its 90% interval" in outcome.err) == (2, True), outcome.err
