import json
import shutil

import numpy as np
import polars as pl
import pytest

import seqkit

STILL = {"train": {"epochs": 1, "learning_rate": 1e-9}}


def test_a_run_goes_on_from_the_same_answers(task, trained, train, tmp_path):
    run, toy = trained(task)
    keys = {key: value for key, value in toy.keys().items() if key in ("task", "data")}
    again = train(keys | STILL, tmp_path / "run", start_from=run)
    metric = run.evaluate()["metric"]
    assert again.evaluate()["metrics"][metric] == pytest.approx(run.evaluate()["metrics"][metric], rel=1e-3)
    assert again.evaluate()["examples"] == run.evaluate()["examples"]


def test_new_labels_get_a_new_head_on_the_old_vocabulary_and_weights(trained, cli, tmp_path):
    run, toy = trained("reviews")
    liked = pl.read_csv(toy.data).select(said="review", liked=pl.col("review").str.contains("superb"))
    liked.with_columns(pl.col("said") + " indeed").write_csv(tmp_path / "new.csv")
    (tmp_path / "new.yaml").write_text("task: classification\ndata: {train: new.csv, target: liked}\n")
    outcome = cli(
        "train",
        tmp_path / "new.yaml",
        "--from",
        run.path,
        "--set",
        "train.epochs=1",
        "--set",
        "train.learning_rate=1e-9",
        "--json",
    )
    result = json.loads(outcome.out)
    assert result["confusion"]["labels"] == ["false", "true"]
    assert "output layer starts afresh" in outcome.err and '"indeed"' in outcome.err
    old, new = (seqkit.load(path).keras_model() for path in (run.path, result["run"]))
    np.testing.assert_allclose(
        *(one.get_layer("embedding_1").get_weights()[0] for one in (old, new)), atol=1e-6
    )


def test_the_scaling_is_the_runs_own(trained, train, tmp_path):
    run, toy = trained("regression")
    x, y = np.load(toy.data).values()
    again = train(
        {"task": "regression", "data": {"train": {"inputs": 5 * x + 3, "target": y}}} | STILL,
        tmp_path / "run",
        start_from=run,
    )
    old, new = (
        json.loads((one.path / "run.json").read_text())["fitted"]["encoders"]["inputs"]
        for one in (run, again)
    )
    assert old["scaling"] == new["scaling"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layers": "gru(4)"}, r"layers.*trained with .lstm\(100\)"),
        ({"task": "regression"}, "a run of this task"),
        ({"adapter": {"scaling": "none"}}, "adapter.scaling"),
        ({"data": {"inputs": "level"}}, r"reads .*colour \(category\).* but this recipe gives"),
    ],
)
def test_what_the_weights_cannot_fit_is_refused(trained, change, message):
    run, toy = trained("classification")
    keys = toy.keys()
    with pytest.raises(seqkit.UserError, match=message):
        seqkit.train(keys | change | {"data": keys["data"] | change.get("data", {})}, start_from=run)


def test_examples_that_a_run_learned_from_are_not_scored_under_any_name(trained, train, cli, tmp_path):
    run, toy = trained("regression")
    (x, y), (new_x, new_y) = (np.load(file).values() for file in (toy.data, toy.data.with_name("test.npz")))
    np.savez(tmp_path / "train.npz", x=x[:50] + 1, y=y[:50])
    np.savez(tmp_path / "mixed.npz", x=np.concatenate([x[:30], new_x]), y=np.concatenate([y[:30], new_y]))
    keys = {"task": "regression", "data": {"train": tmp_path / "train.npz", "test": tmp_path / "mixed.npz"}}
    for name in ("second", "third"):  # the third knows what the first learned
        run = train(keys | STILL, tmp_path / name, start_from=run)
        assert run.evaluate()["examples"] == len(new_y)
        assert any("has learned from 30 test examples" in note for note in run.evaluate()["warnings"])
    assert cli("evaluate", run.path, "-o", tmp_path / "answers.csv").status == 0
    assert pl.read_csv(tmp_path / "answers.csv").height == len(new_y)
    keys["data"]["test"] = shutil.copy(toy.data, tmp_path / "copy.npz")
    with pytest.raises(seqkit.UserError, match=r"data\.test.*learned from every test example"):
        seqkit.train(keys, tmp_path / "fourth", start_from=run)


def test_with_no_test_set_learned_validation_examples_give_no_verdict(trained, train, tmp_path):
    run, toy = trained("regression")
    keys = {"task": "regression", "data": {"train": toy.data, "validation": 50, "test": 0}}
    result = train(keys | STILL, tmp_path / "run", start_from=run).evaluate()
    assert (result["learned"], result["beats_baseline"]) == (True, None)
