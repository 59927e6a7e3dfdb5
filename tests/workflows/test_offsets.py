"""Small movements on a level of billions are learned, scored and predicted as they are on a low one."""

import json
from io import StringIO

import numpy as np
import onnxruntime
import polars as pl
import pytest

from seqkit.recipe.loading import load_recipe
from seqkit.runs.folder import RunFolder
from seqkit.tasks.options import PredictOptions
from seqkit.workflows.stream import stream
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

QUICK = {"layers": "lstm(8) → dense", "train": {"epochs": 8, "learning_rate": 0.02}}
LEVELS = {"a": 2e9, "b": 7e11, "c": 500.0}


def meters(levels=LEVELS, steps=120):
    """Each rises by 10 a step, with noise of 1."""
    noise = np.random.default_rng(0).normal(size=steps)
    return pl.concat(
        pl.DataFrame({"meter": name, "t": range(steps), "reading": level + 10 * np.arange(steps) + noise})
        for name, level in levels.items()
    )


def streamed(run, rows):
    lines = iter([*rows.write_csv().encode().splitlines(keepends=True), b""])
    parts = stream(RunFolder.open(run.path), lambda: next(lines), PredictOptions(), 10, None)
    return pl.read_csv(StringIO("".join(part.text for part in parts)))


@pytest.fixture(scope="module")
def forecaster(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meters")
    meters().write_csv(folder / "meters.csv")
    data = {"train": folder / "meters.csv", "id": "meter", "time": "t", "window": 8, "horizon": 2}
    return train({"task": "forecasting", "data": data, **QUICK}, folder / "run")


def test_series_on_different_levels_get_the_same_forecast_above_them(forecaster):
    levels = LEVELS | {"new": 3e10}
    forecasts = forecaster.predict(meters(levels))
    above = forecasts["reading"].to_numpy().reshape(4, 2) - np.array(list(levels.values()))[:, None]
    np.testing.assert_allclose(above, [[1200, 1210]] * 4, atol=5)
    np.testing.assert_allclose(above, [above[0]] * 4, atol=0.01)
    assert (forecasts["reading_upper"] - forecasts["reading_lower"]).is_between(1, 30).all()
    scores = forecaster.evaluate()
    assert scores["metrics"]["mae"] < 4 and scores["baseline"]["metrics"]["mae"] < 2


def test_a_stream_forecasts_as_predict_does(forecaster):
    rows = meters({"a": 2e9}, 20)
    np.testing.assert_allclose(
        streamed(forecaster, rows)["reading"].tail(2), forecaster.predict(rows)["reading"], rtol=0, atol=1e-3
    )


def test_an_export_says_what_to_subtract(forecaster, cli, tmp_path):
    assert cli("export", forecaster.path, "--to", "onnx", "-o", tmp_path / "model.onnx").status == 0
    assert json.loads((tmp_path / "model.json").read_text())["offsets"]["last_value"] == [0]
    rows = meters({"b": 7e11}, 8)
    last = rows["reading"][-1]
    feed = {"inputs": np.float32(rows["reading"].to_numpy() - last)[None, :, None], "lengths": np.int32([8])}
    [outputs] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["outputs"], feed)
    wanted = forecaster.predict(rows)["reading"].to_numpy() - last
    np.testing.assert_allclose(outputs[0, :, 0, 0], wanted, atol=1e-3)


def test_regression_reads_and_predicts_on_high_levels(train, tmp_path):
    moves = np.random.default_rng(0).normal(size=(300, 4))
    x, y = 2e9 + 10 * moves, 1.7e9 + 30 * moves[:, -1]
    np.savez(tmp_path / "d.npz", x=x, y=y)
    run = train({"task": "regression", "data": {"train": tmp_path / "d.npz"}, **QUICK}, tmp_path / "run")
    scores = run.evaluate()
    assert scores["metrics"]["rmse"] < 10 and scores["baseline"]["metrics"]["rmse"] < 1
    assert np.abs(run.predict(x[:50].tolist())["prediction"].to_numpy() - y[:50]).mean() < 10


def test_a_spike_on_a_high_level_is_flagged_in_a_file_and_a_stream(train, tmp_path):
    rows = meters({"a": 2e9}, 400).drop("meter")
    rows.write_csv(tmp_path / "d.csv")
    data = {"train": tmp_path / "d.csv", "time": "t", "window": 8}
    run = train({"task": "anomaly-detection", "data": data, **QUICK}, tmp_path / "run")
    rows = rows.head(50).with_columns(pl.col("reading") + 50 * (pl.col("t") == 30))
    scores = run.predict(rows)
    assert scores["anomaly"].arg_true().first() == 30
    np.testing.assert_allclose(streamed(run, rows)["score"], scores["score"], atol=1e-4)


def saved(form, x, folder):
    """The keys of a recipe that reads these sequences."""
    y = np.arange(len(x)) % 2
    frame = pl.DataFrame({"x": x.tolist(), "y": y})
    path = folder / f"d.{form}"
    if form == "npy":
        np.save(path, x)
        np.save(folder / "y.npy", y)
        return {"train": {"inputs": path, "target": folder / "y.npy"}}
    if form == "ts":
        lines = [f"{','.join(map(str, row))}:{label}\n" for row, label in frame.iter_rows()]
        path.write_text("@classLabel true 0 1\n@data\n" + "".join(lines))
    elif form == "csv":
        pl.DataFrame({"x": [str(row) for row in x.tolist()], "y": y}).write_csv(path)
    else:
        (frame.write_ndjson if form == "jsonl" else frame.write_parquet)(path)
    return {"train": path, "target": "y"}


@pytest.mark.parametrize("form", ["npy", "ts", "csv", "jsonl", "parquet"])
@pytest.mark.parametrize(("level", "size"), [(2e9, 10), (47.6, 1e-6), (1000, 1)])
def test_sequences_reach_the_network_with_their_movements(tmp_path, form, level, size):
    x = level + size * np.random.default_rng(0).normal(size=(40, 6))
    keys = saved(form, x, tmp_path) | {"validation": 0, "test": 0}
    prepared = prepare(load_recipe({"task": "classification", "data": keys}).recipe)
    offsets, examples = prepared.blueprint.offsets, prepared.parts[0]
    assert (offsets is None) == (level == 1000)
    given = (offsets.subtract_from(examples) if offsets else examples).main.padded()[..., 0]
    assert given.dtype == np.float32
    np.testing.assert_allclose(np.diff(given), np.diff(x), atol=size / 1000)


@pytest.mark.parametrize("layout", ["examples", "steps"])
def test_movements_are_learned_where_each_sequence_has_its_own_level(train, tmp_path, layout):
    random, y = np.random.default_rng(0), np.arange(120) % 2
    x = (
        random.uniform(1e9, 9e9, (120, 1))
        + (6 * y[:, None] - 3) * np.arange(8)
        + random.normal(size=(120, 8))
    )
    rows = pl.DataFrame({"id": range(120), "x": x.tolist(), "y": y})
    rows = rows.explode("x", empty_as_null=False) if layout == "steps" else rows
    rows.write_parquet(tmp_path / "d.parquet")
    data = {"train": tmp_path / "d.parquet", "id": "id", "target": "y"}
    run = train({"task": "classification", "data": data, **QUICK}, tmp_path / "run")
    assert run.evaluate()["metrics"]["accuracy"] == 1
    assert len(run.explain()["inputs"]) == 1
    if layout == "steps":
        last = streamed(run, rows.head(8).drop("y"))["confidence"][-1]
        assert last == pytest.approx(run.predict(rows.head(8))["confidence"][0], abs=1e-5)
