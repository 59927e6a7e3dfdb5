"""A verdict rests on rows that are new to the network, and says what the evidence allows."""

import numpy as np
import polars as pl
import pytest

from seqkit.workflows.scoring import verdict


@pytest.mark.parametrize("name", ["classification", "forecasting", "anomaly-detection", "reviews"])
def test_of_the_training_file_only_the_test_rows_are_scored(trained, name):
    run, toy = trained(name)
    held_out, again = run.evaluate(), run.evaluate(toy.data)
    assert again["examples"] == held_out["examples"]
    assert again["metrics"][again["metric"]] == pytest.approx(held_out["metrics"][again["metric"]], rel=1e-3)


@pytest.mark.parametrize("name", ["regression", "tagging", "translation"])
def test_a_file_that_was_learned_gives_no_verdict(trained, name):
    run, toy = trained(name)
    result = run.evaluate(toy.data)
    assert (result["learned"], result["beats_baseline"]) == (True, None)
    assert "no verdict" in verdict(result)


def test_a_stretch_of_the_training_series_gives_no_verdict(trained):
    run, toy = trained("anomaly-detection")
    assert run.evaluate(pl.read_csv(toy.data)[300:700])["learned"]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [(1, 2, "too few"), (4, 2, "too few"), (0, 0.5, "too few"), (2, 2.1, "close")],
)
def test_a_wide_gap_is_never_called_close(ours, theirs, words):
    result = {"split": "test", "metric": "mae", "metrics": {"mae": ours}, "beats_baseline": None}
    result |= {"learned": False, "baseline": {"name": "the mean", "metrics": {"mae": theirs}}}
    assert words in verdict(result)


def test_known_anomalies_that_training_lacked_are_scored(train, tmp_path):
    hours = np.arange(900)
    marked = np.isin(hours, [750, 820])
    heat = 3 * np.sin(2 * np.pi * hours / 24) + np.random.default_rng(0).normal(0, 0.1, 900) + 30 * marked
    rows = pl.DataFrame({"heat": heat, "is_anomaly": marked})
    data = {"train": rows[:700].drop("is_anomaly"), "window": 24}
    keys = {"task": "anomaly-detection", "data": data, "layers": "gru(4)", "train": {"epochs": 1}}
    result = train(keys, tmp_path / "run").evaluate(rows[700:])
    assert (result["metric"], result["metrics"]["recall"]) == ("f1", 1)


def test_known_anomalies_among_learned_rows_alone_are_scored_with_no_verdict(trained):
    run, toy = trained("anomaly-detection")
    result = run.evaluate(pl.read_csv(toy.data).with_columns(fault=pl.int_range(pl.len()) == 500))
    assert (result["metric"], result["learned"], result["beats_baseline"]) == ("f1", True, None)
