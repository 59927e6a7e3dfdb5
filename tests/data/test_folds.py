"""Which rows each fold of a cross-validation learns from, and which it holds out."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from seqkit.data.rows import PART, TEST, TRAIN, VALIDATION
from seqkit.errors import UserError
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.cross_validate import Plan

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")


def folds(task, train, count=4, stride=None, **data):
    """For each fold, its training, validation and test rows."""
    plan = Plan.of(load_recipe({"task": task, "data": {"train": train} | data}).recipe, count, stride)
    plan.check()
    frames = [plan.split(fold).rows.frame for fold in range(count)]
    return [[frame.filter(pl.col(PART) == part) for part in (TRAIN, VALIDATION, TEST)] for frame in frames]


def texts(count, seed=0):
    random = np.random.default_rng(seed)
    return ["".join(random.choice(list("abcdefghij"), 12)) for _ in range(count)]


def labelled(count=80, seed=0):
    return pl.DataFrame({"text": texts(count, seed), "y": ["rare"] * 8 + ["common"] * (count - 8)})


def days(count, first=0, shop="a"):
    times = [date(2024, 1, 1) + timedelta(first + day) for day in range(count)]
    return pl.DataFrame({"shop": shop, "day": times, "y": np.random.default_rng(0).normal(size=count)})


def test_every_example_is_held_out_once_and_each_class_evenly():
    parts = folds("classification", labelled(), target="y")
    assert sorted(text for *_, test in parts for text in test["text"]) == sorted(texts(80))
    for train, validation, test in parts:
        assert (len(train), len(validation), len(test), (test["y"] == "rare").sum()) == (51, 9, 20, 2)


def test_subjects_and_copies_stay_on_one_side():
    frame = labelled().with_columns(person=pl.int_range(80) % 20)
    frame = pl.concat([frame, frame.head(1).with_columns(person=pl.lit(19, pl.Int64))])
    for parts in folds("classification", frame, target="y", inputs=["text"], split="person"):
        for column in (" group", "text"):
            assert sum(part[column].n_unique() for part in parts) == pl.concat(parts)[column].n_unique()


def test_an_id_in_both_the_training_and_the_validation_file_stays_on_one_side():
    def steps(seed):
        values = np.random.default_rng(seed).normal(size=(100, 2))
        return pl.DataFrame(values, ["x", "y"]).with_columns(unit=pl.int_range(100) // 10)

    keys = {"target": "y", "id": "unit", "window": 2, "validation": steps(1)}
    for train, validation, test in folds("regression", steps(0), 3, **keys):
        assert not set(test["unit"]) & {*train["unit"], *validation["unit"]}


def test_a_test_file_is_left_out_and_a_validation_file_is_folded():
    parts = folds("classification", labelled(), target="y", validation=labelled(20, 1), test=labelled(20, 2))
    for fold in parts:
        assert sorted(pl.concat(fold)["text"]) == sorted(texts(80) + texts(20, 1))
    assert sum(len(test) for *_, test in parts) == 100


def test_rows_that_a_column_marks_as_test_are_left_out():
    frame = labelled().with_columns(use=pl.Series(["train", "train", "dev", "test"] * 20))
    parts = folds("classification", frame, target="y", split="use")
    for fold in parts:
        assert set(pl.concat(fold)["text"]) == set(frame.filter(pl.col("use") != "test")["text"])
    assert sum(len(test) for *_, test in parts) == 60


def test_a_glob_that_includes_the_test_file_is_refused(tmp_path):
    for seed, name in enumerate(("a.csv", "b.csv")):
        labelled(seed=seed).write_csv(tmp_path / name)
    with pytest.raises(UserError, match="held out"):
        folds("classification", str(tmp_path / "*.csv"), target="y", test=tmp_path / "b.csv")


@pytest.mark.parametrize(("stride", "origins"), [(None, [80, 85, 90, 95]), (2, [89, 91, 93, 95])])
def test_a_backtest_holds_out_one_horizon_after_each_origin_in_every_series(stride, origins):
    frame = pl.concat([days(100), days(70, 30, "b"), days(60, 0, "closed")])
    keys = {"target": "y", "id": "shop", "time": "day", "horizon": 5, "window": 5}
    parts = folds("forecasting", frame, stride=stride, **keys)
    for (train, validation, test), origin in zip(parts, origins, strict=True):
        horizon = days(5, origin)["day"].to_list()
        assert test["day"].to_list() == 2 * horizon
        assert train["day"].max() < validation["day"].min()
        assert len(train) + len(validation) == (frame["day"] < horizon[0]).sum()


@pytest.mark.parametrize(("stride", "origins"), [(None, [40, 50, 60, 70]), (3, [68, 71, 74, 77])])
def test_windows_are_backtested_from_each_origin_to_the_next(stride, origins):
    frame = days(80).with_columns(x=pl.col("y").shuffle(0))
    parts = folds("regression", frame, stride=stride, target="y", time="day", inputs=["x"], window=3)
    for (train, validation, test), origin in zip(parts, origins, strict=True):
        assert test["day"].equals(days(stride or 10, origin)["day"])
        assert pl.concat([train, validation])["day"].equals(days(origin)["day"])


def test_running_text_is_backtested_and_cut_between_words(tmp_path):
    text = " ".join(texts(200))
    (tmp_path / "book.txt").write_text(text)
    parts = [
        [part["text"].item() for part in fold] for fold in folds("text-generation", tmp_path / "book.txt")
    ]
    assert all(text.startswith("".join(fold)) and fold[TEST].startswith(" ") for fold in parts)
    assert "".join(parts[0][:TEST] + [fold[TEST] for fold in parts]) == text


@pytest.mark.parametrize(
    ("task", "frame", "options", "said"),
    [
        ("classification", labelled(10), {"count": 11}, "11 folds need 11 groups, but the data has 10"),
        ("classification", labelled(), {"stride": 2}, "--stride: this is for a backtest"),
        ("forecasting", days(40), {"horizon": 10}, "4 folds span the last 40 steps of 40"),
        ("forecasting", days(51), {"horizon": 10}, "in fold 1 of 4, too few rows"),
        ("anomaly-detection", days(40).rename({"y": "x"}), {"stride": 10}, "too few steps for 4 folds"),
    ],
)
def test_folds_that_the_data_cannot_give_are_refused(task, frame, options, said):
    with pytest.raises(UserError, match=said):
        folds(task, frame, **options, **({"target": "y"} if "y" in frame else {}))
