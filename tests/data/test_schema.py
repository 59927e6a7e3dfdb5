import numpy as np
import polars as pl
import pytest

from seqkit.data.dataset import load_rows
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions

VALUES = np.random.default_rng(0).normal(size=60).round(3)
LABELS = ["a", "b"] * 30
TEXTS = [f"review number {number}" for number in range(60)]
UNITS = np.repeat(np.arange(20), 3)


def rows_of(run, columns, with_targets=False):
    return load_rows(read(pl.DataFrame(columns), ReadOptions()), run.task.schema, with_targets)


def test_dates_and_values_need_no_keys(prepared, days):
    data = prepared(
        "forecasting", {"day": days(60), "sold": VALUES, "paid": -VALUES, "sky": LABELS}
    ).recipe.data
    assert (data.layout, data.time, data.split) == ("steps", ["day"], "time")
    assert (data.target, data.inputs) == (["sold", "paid"], ["sky"])


def test_a_column_that_another_key_names_is_not_forecast(prepared):
    table = {"shop": [7] * 60, "week": range(60), "sold": VALUES, "price": -VALUES}
    assert prepared("forecasting", table, id="shop", time="week", inputs="price").recipe.data.target == [
        "sold"
    ]


def test_an_empty_column_is_not_forecast(prepared, notes):
    assert prepared("forecasting", {"sold": VALUES, "remark": [None] * 60}).recipe.data.target == ["sold"]
    assert any('"remark" is empty' in note for note in notes)


@pytest.mark.parametrize(
    ("columns", "keys", "layout"),
    [
        ({"text": TEXTS}, {}, "examples"),
        ({"text": TEXTS, "unit": range(60)}, {"id": "unit"}, "examples"),
        ({"level": VALUES, "unit": UNITS}, {"id": "unit"}, "steps"),
        ({"level": VALUES}, {"window": 4}, "steps"),
    ],
)
def test_rows_are_steps_with_a_window_or_a_repeated_id(prepared, columns, keys, layout):
    assert (
        prepared("classification", columns | {"y": LABELS}, target="y", **keys).recipe.data.layout == layout
    )


def test_an_archive_names_its_own_target(prepared, tmp_path):
    np.savez(tmp_path / "a.npz", x=VALUES.reshape(10, 3, 2), y=np.arange(10) / 2)
    data = prepared("regression", str(tmp_path / "a.npz")).recipe.data
    assert (data.layout, data.inputs, data.target) == ("examples", ["x"], ["y"])


def test_a_row_number_is_no_input_unless_it_is_named(prepared, notes):
    table = {"n": range(60), "level": VALUES, "y": VALUES}
    assert prepared("regression", table, target="y", window=3).recipe.data.inputs == ["level"]
    assert any('Left out "n"' in note for note in notes)
    assert prepared("regression", table, target="y", window=3, inputs="n").recipe.data.inputs == ["n"]


@pytest.mark.parametrize("target", ["Star Rating", "star_rating"])
def test_labels_keep_their_spelling_however_the_column_is_named(prepared, target):
    run = prepared("classification", {"text": TEXTS, "Star Rating": ["1.0", "2.50"] * 30}, target=target)
    assert run.task.labels == ["1.0", "2.50"]


def test_steps_are_sorted_by_time_within_each_id(prepared):
    run = prepared(
        "regression",
        {"unit": UNITS, "t": range(60), "v": VALUES, "y": VALUES},
        id="unit",
        time="t",
        target="y",
    )
    rows = rows_of(run, {"unit": ["b", "a", "b", "a", "b"], "t": [10, 5, 9, 1, 9], "v": [1, 2, 3, 4, 5]})
    assert rows.frame["v"].to_list() == [4, 2, 3, 5, 1]
    assert rows.first.tolist() == [True, False, True, False, False]
    assert rows.first_position().tolist() == [1, 1, 0, 0, 0]


def test_the_order_of_rows_does_not_change_what_is_learned(prepared):
    table = pl.DataFrame({"unit": UNITS, "t": np.arange(60) * 2, "v": VALUES, "y": UNITS / 2})
    first, second = (
        prepared("regression", frame.to_dict(), id="unit", time="t", target="y").parts[0]
        for frame in (table, table.sample(fraction=1, shuffle=True, seed=0))
    )
    np.testing.assert_array_equal(first.main.padded(), second.main.padded())
    np.testing.assert_array_equal(first.targets.padded(), second.targets.padded())


def test_a_forecast_averages_repeated_times_and_marks_absent_ones(prepared, notes):
    run = prepared("forecasting", {"t": range(60), "v": VALUES}, time="t")
    rows = rows_of(run, {"t": [1, 2, 2, 4, 5, 6], "v": [1, 2, 4, 5, 6, 7]})
    assert rows.frame["v"].to_list() == [1, 3, None, 5, 6, 7]
    assert any("averaged 1 row" in note for note in notes)
    assert any("1 absent row" in note for note in notes)


@pytest.mark.parametrize("role", ["id", "time", "target", "inputs"])
@pytest.mark.parametrize("name", ["count", "entry", "step", "label", "a.*", "#part", "#step", "#end", "温度"])
def test_a_columns_name_changes_nothing(prepared, name, role):
    def windows(names):
        def table(start):  # with a repeated time and an absent one
            times = np.r_[0, 0, 2:60] + start
            return dict(zip(names.values(), (["s"] * 60, times, VALUES, LABELS), strict=True))

        parts = prepared("forecasting", table(0), test=table(60), **names).parts
        return [part.main.padded().tolist() for part in parts]

    plain = {"id": "shop", "time": "t", "target": "v", "inputs": "sky"}
    assert windows(plain | {role: name}) == windows(plain)
