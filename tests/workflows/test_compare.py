import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from seqkit.recipe.loading import load_recipe
from seqkit.tasks.evaluation import fingerprint
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "regression" / "run"
TINY = {"layers": "rnn(2) → dense", "train": {"epochs": 1, "last_fit": 0}, "head": {"ensemble": 1}}


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), ["a", "b"])
    frame.write_csv(folder / "one.csv")
    frame.cast(pl.Float32).write_parquet(folder / "same.parquet")
    frame.with_columns(pl.col("a") + (np.arange(120) == 110)).write_csv(folder / "late.csv")
    frame.with_columns(pl.col("a") + (np.arange(120) == 10)).write_csv(folder / "early.csv")

    def recipe(file="one.csv", **data):
        return {"task": "forecasting", "data": {"train": folder / file, "target": "a", "window": 4} | data}

    return recipe


@pytest.fixture(scope="module")
def first(series, train, tmp_path_factory):
    return train(series() | TINY, tmp_path_factory.mktemp("first"))


def scored(recipe):
    ready = prepare(load_recipe(recipe).recipe)
    return fingerprint(ready.task, ready.recipe, ready.rows, ready.scored_part)


def test_a_fingerprint_follows_the_scored_rows_alone(series):
    assert scored(series()) == scored(series("same.parquet", window=6)) == scored(series("early.csv"))
    assert scored(series()) != scored(series("late.csv"))
    assert scored(series()) != scored(series(test=20))


def test_runs_stand_side_by_side_with_the_keys_that_differ(first, series, train, tmp_path, cli, monkeypatch):
    second = train(series(window=6) | TINY | {"layers": "gru(3) → dense"}, tmp_path / "second")
    compared = json.loads(cli("compare", first.path, second.path, "--json").out)
    assert (compared["comparable"], compared["warnings"]) == (True, [])
    assert [run["keys"] for run in compared["runs"]] == [
        {"data.window": 4, "layers": "rnn(2) → dense"},
        {"data.window": 6, "layers": "gru(3) → dense"},
    ]
    table = cli("compare", first.path, second.path).table()
    for row, run in zip(table.rows(named=True), (first, second), strict=True):
        result = run.evaluate()
        assert (row["mae"], row["parameters"]) == (result["metrics"]["mae"], result["parameters"])
        assert row["bytes"] == (run.path / "model.onnx").stat().st_size
        assert row["seconds"] == pytest.approx(run.history["seconds"].sum(), abs=0.01)
    assert table["data.window"].to_list() == [4, 6]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = [line.split() for line in cli("compare", first.path, second.path).out.splitlines()]
    assert ["data.window", "4", "6"] in lines


def test_a_real_gap_is_told_from_chance(trained, train, tmp_path, cli):
    best, problem = trained("regression")
    weak = train(problem.keys() | TINY, tmp_path / "weak").path
    twin = shutil.copytree(best.path, tmp_path / "twin")
    outcome = cli("compare", weak, best.path, twin, "--json")
    compared = json.loads(outcome.out)
    assert compared["best"] == str(best.path)
    assert [run["differs_from_best"] for run in compared["runs"]] == [True, False, False]
    assert f"{weak} is really worse" in outcome.err and f"{twin} is too close to tell" in outcome.err


def test_a_run_of_format_1_is_said_to_be_untested(cli):
    outcome = cli("compare", STORED, STORED, "--json")
    compared = json.loads(outcome.out)
    assert (compared["comparable"], compared["best"], compared["runs"][0]["tested"]) == (True, None, False)
    assert "is untested" in outcome.err


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"file": "late.csv"}, "scored on different data"),
        ({"target": "b"}, 'different targets, "a" against "b"'),
        ({"horizon": 2}, "the horizons are 1 and 2"),
    ],
)
def test_scores_of_different_things_are_called_out(first, series, train, tmp_path, cli, change, said):
    outcome = cli("compare", first.path, train(series(**change) | TINY, tmp_path / "other").path, "--json")
    assert said in outcome.err
    assert json.loads(outcome.out)["comparable"] is False


def test_a_loss_over_another_vocabulary_is_called_out(toy, trained, train, tmp_path, cli):
    run, problem = trained("text-generation")
    other = train(problem.keys() | TINY | {"head": {}, "adapter": {"max_vocabulary": 9}}, tmp_path / "other")
    assert "vocabularies differ" in cli("compare", run.path, other.path).err


def test_different_tasks_are_called_out_without_tensorflow(first, trained, shell):
    outcome = shell("compare", first.path, trained("regression")[0].path, tensorflow=False)
    assert "the tasks are forecasting and regression" in outcome.err
    assert outcome.table()["r2"].is_null().to_list() == [True, False]
