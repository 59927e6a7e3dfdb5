"""No skill is claimed where there is none, and seqkit's own choices neither leak nor go unrecorded."""

import numpy as np
import polars as pl
import pytest
import yaml

from seqkit.workflows.train import command

SMALL = {"layers": "gru(4)", "train": {"epochs": 5, "learning_rate": 0.01}}


@pytest.fixture
def walk(tmp_path):
    prices = 100 + np.random.default_rng(0).normal(size=1200).cumsum()
    pl.DataFrame({"price": prices}).write_csv(tmp_path / "walk.csv")
    return {"train": tmp_path / "walk.csv", "window": 8}


def test_a_forecast_of_a_random_walk_does_not_win_and_is_called_a_copy(walk, train, tmp_path):
    result = train({"task": "forecasting", "data": walk, **SMALL}, tmp_path / "run").evaluate()
    assert result["beats_baseline"] is not True
    assert "merely repeat the last value" in str(result["warnings"])


def test_whether_a_random_walk_rises_is_not_claimed_to_be_known(walk, train, tmp_path):
    recipe = {"task": "classification", "data": walk | {"target": "rises(price)"}, **SMALL}
    result = train(recipe, tmp_path / "run").evaluate()
    assert result["beats_baseline"] is not True
    assert result["metrics"]["accuracy"] < 0.62


def test_shuffled_labels_are_not_claimed_to_be_learned(train, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 4, 2))
    np.savez(tmp_path / "noise.npz", x=x, y=random.permutation(x[:, -1, 0] > 0).astype(int))
    recipe = {"task": "classification", "data": {"train": tmp_path / "noise.npz"}, **SMALL}
    assert train(recipe, tmp_path / "run").evaluate()["beats_baseline"] is not True


@pytest.mark.parametrize(("name", "ensemble"), [("classification", 2), ("forecasting", 1)])
def test_default_layers_and_a_last_fit_leak_nothing_and_repeat_from_the_runs_recipe(
    name, ensemble, toy, train, tmp_path, monkeypatch
):
    monkeypatch.setattr(command, "refit", lambda prepared, trainer, fitted: fitted)  # ships the scored model
    head = {"ensemble": ensemble} | ({"members": ["chain"]} if name == "forecasting" else {})
    keys = {"task": name, "head": head, "train": {"epochs": 2, "last_fit": 0.5}}
    run, other = (
        train({**keys, "data": toy(name, other_test).keys()["data"]}, tmp_path / str(other_test))
        for other_test in (False, True)
    )
    again = train(run.path / "recipe.yaml", tmp_path / "again")
    assert pl.read_csv(run.path / "history.csv").height == 3
    assert other.evaluate()["metrics"] != run.evaluate()["metrics"] == again.evaluate()["metrics"]
    assert len({(each.path / "model.onnx").read_bytes() for each in (run, other, again)}) == 1
    np.testing.assert_equal(*(dict(np.load(each.path / "baseline.npz")) for each in (run, other)))
    first, second = (yaml.safe_load((each.path / "recipe.yaml").read_bytes()) for each in (run, again))
    assert first == second
