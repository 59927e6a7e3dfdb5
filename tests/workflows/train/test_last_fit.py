"""The shipped weights learn from the scored rows, after those have been scored."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from seqkit.data.rows import TEST, VALIDATION
from seqkit.recipe.loading import load_recipe
from seqkit.runs.folder import RunFolder
from seqkit.workflows.train import command
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

NOISE = np.random.default_rng(0).normal(size=(3, 200))
ROWS, OTHER = (pl.DataFrame({"x": x, "y": NOISE[2]}) for x in NOISE[:2])


def stated(*parts):
    return ROWS.with_columns(part=pl.Series(np.repeat(parts, 200 // len(parts))))


@pytest.mark.parametrize(
    ("task", "data", "last_fits"),
    [
        ("regression", {}, [VALIDATION, TEST]),
        ("regression", {"test": 0}, [VALIDATION]),
        ("regression", {"validation": 0}, [TEST]),
        ("regression", {"validation": 0, "test": 0}, []),
        ("regression", {"test": "other"}, [VALIDATION]),
        ("regression", {"validation": "other", "test": "other"}, []),
        ("regression", {"train": stated("train", "test"), "split": "part"}, [VALIDATION]),
        ("regression", {"train": stated("train", "dev"), "split": "part", "test": 20}, [VALIDATION, TEST]),
        ("regression", {"train": stated(*"abcdefgh"), "split": "part"}, [VALIDATION, TEST]),
        ("anomaly-detection", {"target": []}, [VALIDATION]),
    ],
)
def test_only_test_rows_that_were_cut_are_learned(task, data, last_fits, tmp_path):
    OTHER.write_csv(tmp_path / "other.csv")
    files = {
        key: tmp_path / "other.csv"
        for key, value in data.items()
        if isinstance(value, str) and value == "other"
    }
    data = {"train": ROWS, "target": "y", "inputs": "x", "window": 4} | data | files
    prepared = prepare(load_recipe({"task": task, "data": data}).recipe)
    assert prepared.last_fits == last_fits
    assert bool(prepared.recipe.train.last_fit) == bool(last_fits)


@pytest.mark.parametrize(("subjects", "last_fits"), [("abcdefgh", [TEST]), ("wxyz", [VALIDATION, TEST])])
def test_a_validation_file_teaches_no_test_subject_before_scoring(subjects, last_fits, tmp_path):
    OTHER.with_columns(part=stated(*subjects)["part"]).write_csv(tmp_path / "other.csv")
    data = {"train": stated(*"abcdefgh"), "validation": tmp_path / "other.csv", "split": "part"}
    data |= {"target": "y", "inputs": "x", "window": 4}
    assert prepare(load_recipe({"task": "regression", "data": data}).recipe).last_fits == last_fits


@pytest.mark.parametrize(("year", "last_fits"), [(2025, [TEST]), (2020, [VALIDATION, TEST])])
def test_a_validation_file_teaches_nothing_of_the_future_before_scoring(year, last_fits, tmp_path):
    for name, start in (("train", 2023), ("validation", year)):
        days = pl.date_range(date(start, 1, 1), date(start, 6, 30), eager=True)
        x, y = np.random.default_rng(start).normal(size=(2, len(days)))
        pl.DataFrame({"day": days, "x": x, "y": y}).write_csv(tmp_path / f"{name}.csv")
    data = {name: tmp_path / f"{name}.csv" for name in ("train", "validation")} | {"target": "y", "window": 4}
    assert prepare(load_recipe({"task": "regression", "data": data}).recipe).last_fits == last_fits


def test_a_validation_file_that_is_among_the_test_files_is_never_learned(tmp_path):
    for seed, name in enumerate(("train", "a", "b")):
        x, y = np.random.default_rng(seed).normal(size=(2, 80))
        pl.DataFrame({"id": np.arange(80) // 4 + 100 * seed, "x": x, "y": y}).write_csv(
            tmp_path / f"{name}.csv"
        )
    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    data = {"train": tmp_path / "train.csv", "validation": a, "test": [a, b], "id": "id", "target": "y"}
    assert prepare(load_recipe({"task": "regression", "data": data}).recipe).last_fits == []


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """It alternates, and begins to climb as well in the test rows."""
    path = tmp_path_factory.mktemp("series") / "series.csv"
    steps = np.arange(400)
    pl.DataFrame({"y": steps % 2 + np.maximum(steps - 340, 0) + NOISE.ravel()[:400] / 20}).write_csv(path)
    settings = {"epochs": 3, "patience": None, "last_fit": 1, "learning_rate": 0.05, "batch_size": 16}
    data = {"train": path, "window": 4, "horizon": 2}
    return {"task": "forecasting", "data": data, "layers": "rnn(4) → dense", "train": settings}


@pytest.fixture(scope="module")
def run(series, train, tmp_path_factory):
    return train(series, tmp_path_factory.mktemp("last") / "run")


def test_the_scores_are_of_the_model_before_it_and_the_forecasts_of_the_one_after(
    run, series, train, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(command, "refit", lambda prepared, trainer, fitted: fitted)
    before, after = (RunFolder.open(one.path) for one in (train(series, tmp_path / "run"), run))
    assert after.metrics | {"run": "", "before_last_fit": False} == before.metrics | {"run": ""}
    assert after.held_out_predictions().equals(before.held_out_predictions())
    assert [one.manifest["training"]["last_fit_epochs"] for one in (before, after)] == [3, 6]

    prepared = prepare(load_recipe(series).recipe)
    assert prepared.last_examples[TEST].targets.steps().max() == 399
    means = [{one.name: one for one in fit.baseline.members}["training mean"] for fit in (before, after)]
    for models in ([before.predictor, after.predictor], means):
        errors = [after.task.score(one, prepared.parts[TEST], prepared.rows).metrics["mae"] for one in models]
        assert errors[1] < 0.9 * errors[0]
    for one, said in ((before, False), (after, True)):
        assert ("before its last fit" in cli("evaluate", one.path).err) == said
        assert ("before its last fit" in (one.path / "report.html").read_text(encoding="utf-8")) == said


@pytest.mark.parametrize("name", ["forecasting", "reviews", "text-generation"])
def test_the_rows_that_it_learned_give_no_verdict_and_still_serve(name, toy, train, tmp_path):
    problem = toy(name)
    if name == "text-generation":  # the toy repeats itself, which is not taken for a copy
        problem.data.write_text("".join(np.random.default_rng(0).choice(list("abcdefgh "), 20_000)))
    keys = problem.keys() | {"layers": "rnn(2) → dense", "train": {"epochs": 1, "last_fit": 1}}
    run = train(keys, tmp_path / "run")
    again = train(keys, tmp_path / "again", start_from=run)
    assert run.explain()["examples"] and again.explain()["examples"]
    for result in (run.evaluate(problem.data), again.evaluate()):
        assert (result["learned"], result["beats_baseline"]) == (True, None)


def test_an_interruption_within_it_changes_neither_the_scores_nor_the_weights(
    run, series, train, tmp_path, monkeypatch
):
    def interrupt(self, finished=None):
        if finished and finished.number == 8:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("seqkit.training.loop.Trainer._report", interrupt)
        train(series, tmp_path / "run")
    resumed = train(series, tmp_path / "run", resume=True)
    assert resumed.evaluate()["metrics"] == run.evaluate()["metrics"]
    assert (resumed.path / "model.onnx").read_bytes() == (run.path / "model.onnx").read_bytes()


def test_both_last_fits_lie_within_the_time_limit(series, train, tmp_path):
    settings = series["train"] | {"epochs": 10_000, "time_limit": 1.5, "epoch_size": 256}
    run = RunFolder.open(train(series | {"train": settings}, tmp_path / "run").path)
    assert run.metrics["before_last_fit"] and run.manifest["training"]["seconds"] < 2
