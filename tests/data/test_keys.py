"""The `data` keys that say where the rows are and what shape they have."""

import io
import sys
import tracemalloc
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter

from seqkit.data.dataset import load_rows, read_rows
from seqkit.data.rows import TEST, TRAIN, VALIDATION
from seqkit.data.schema import Schema
from seqkit.errors import UserError
from seqkit.formats.table import Table
from seqkit.notes import collect_notes
from seqkit.recipe.loading import dump_recipe, load_recipe
from seqkit.workflows.train.prepare import prepare

WHOLE = {"validation": 0, "test": 0}


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with collect_notes() as made:
        yield made


@pytest.fixture
def write(tmp_path):
    def file(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    return file


@pytest.fixture
def ready(tmp_path):
    """Prepares a recipe, and checks that the recipe as a run would store it gives the same rows."""

    def run(task, **data):
        first = prepare(load_recipe({"task": task, "data": data}).recipe)
        (tmp_path / "stored.yaml").write_text(dump_recipe(first.recipe), encoding="utf-8")
        assert prepare(load_recipe("stored.yaml").recipe).rows.frame.equals(first.rows.frame)
        return first

    return run


def refusal(task, **data):
    with pytest.raises(UserError) as caught:
        prepare(load_recipe({"task": task, "data": data}).recipe)
    return str(caught.value)


def later(run, source, with_targets=False):
    schema = TypeAdapter(Schema).validate_json(run.task.schema.model_dump_json())
    return read_rows(source, schema, with_targets).frame


def targets(run, part):
    spans = run.parts[part].targets
    return spans.values[spans.starts].ravel().tolist()


def day(number):
    return date(2024, 1, 1) + timedelta(int(number))


def engines(write, name, lives):
    rows = [f"{unit},{t + 1},{(t * 7) % 5}" for unit, life in lives.items() for t in range(life)]
    return write(name, "unit,cycle,heat", *rows)


def test_undated_files_are_each_a_sequence(write, ready):
    for number in (1, 2, 10):
        write(f"run{number}.csv", "level", *(str(number * 100 + t % 3) for t in range(8)))
    run = ready("forecasting", train="run*.csv", **WHOLE)
    assert [path.name for path in run.recipe.data.files] == ["run1.csv", "run2.csv", "run10.csv"]
    assert np.bincount(run.rows.sequence).tolist() == [8, 8, 8]
    assert later(run, write("new.csv", "level", "1", "2"))["file"].to_list() == ["new.csv"] * 2


def test_dated_files_join_into_one_series(write, ready):
    files = [write(f"{s}.csv", "day,units", *(f"{day(t)},{t * t}" for t in range(s, s + 6))) for s in (6, 0)]
    run = ready("forecasting", train=files, **WHOLE)
    assert run.rows.first.sum() == 1
    assert run.rows.frame["units"].to_list() == [t * t for t in range(12)]


def test_an_error_names_the_file_and_line_among_several(write):
    files = [write("a.csv", "units", *"5372"), write("b.csv", "units", "4", "oops", "6")]
    assert 'b.csv, line 3, column "units"' in refusal("forecasting", train=files)


def test_a_glob_may_not_take_in_the_test_file(write):
    write("a.csv", "units", *"5372"), write("b.csv", "units", *"5372")
    assert "held out" in refusal("forecasting", train="*.csv", test="b.csv")


def test_files_are_listed_without_their_parts(tmp_path):
    data = {"train": {"inputs": "a.npz#x", "target": "a.npz#y"}, "test": ["b.csv", "c.csv"]}
    files = load_recipe({"task": "regression", "data": data}).recipe.data.files
    assert files == [tmp_path / name for name in ("a.npz", "b.csv", "c.csv")]


@pytest.mark.parametrize("lines", [("unit,y", "a,10", "b,20"), ("20", "10")])
def test_a_target_per_id_belongs_to_its_latest_row(write, ready, lines):
    steps = write("x.csv", "unit,t,heat", "b,2,5", "b,1,3", "a,1,4", "a,2,9")
    pair = {"inputs": steps, "target": write("y.csv", *lines)}
    run = ready("regression", train=pair, id="unit", time="t", target="y", **WHOLE)
    assert run.rows.frame["y"].to_list() == [None, 10, None, 20]


def test_targets_that_do_not_match_in_number_are_refused(write):
    pair = {"inputs": engines(write, "x.csv", {"a": 3, "b": 3}), "target": write("y.csv", *"123")}
    problem = refusal("regression", train=pair, id="unit")
    assert "3 targets" in problem and "6 rows of 2 ids" in problem


def test_remaining_counts_down_and_takes_true_test_values(write, ready):
    test = {"inputs": engines(write, "t.csv", {"c": 3, "d": 2}), "target": write("y.txt", "9", "2")}
    keys = {"id": "unit", "time": "cycle", "target": "remaining(3)", "window": 2, "validation": 0}
    train = engines(write, "x.csv", {"a": 6, "b": 2})
    run = ready("regression", train=train, test=test, inputs=["cycle", "heat"], **keys)
    assert targets(run, TRAIN) == [3, 3, 3, 2, 1, 0, 1, 0]
    assert targets(run, TEST) == [3, 2]
    assert run.parts[TEST].main.padded()[0].tolist() == [[2, 2], [3, 4]]
    assert 'Add a column "remaining"' in refusal("regression", train=train, test="t.csv", **keys)
    with pytest.raises(UserError, match="remaining"):
        later(run, "t.csv", with_targets=True)


def test_rises_never_looks_into_a_later_part(write, ready):
    train = write("x.csv", "price", *map(str, [1, 5, 2, 5, 1, 7, 3, 1, 4, 9, 2, 8]))
    run = ready(
        "classification", train=train, target="rises(price)", horizon=2, window=2, validation=3, test=3
    )
    assert run.task.labels == ["false", "true"]
    assert [targets(run, part) for part in (TRAIN, VALIDATION, TEST)] == [[1, 0, 0, 1], [1], [0]]
    assert later(run, train, with_targets=True)["rises"].null_count() == 2


def test_wide_rows_pair_up_and_end_at_their_empty_cells(write, ready):
    train = write("x.csv", "a,b,y,c,d", "1,2,up,3,4", "5,6,down,,")
    run = ready("classification", train=train, layout="wide", features=2, target="y", **WHOLE)
    assert run.rows.frame["value"].to_list() == [[[1, 2], [3, 4]], [[5, 6]]]
    assert later(run, write("new.csv", "0,1,2,3,4,7"))["value"].to_list() == [[[0, 1], [2, 3], [4, 7]]]
    assert "3 numbers" in refusal(
        "classification", train=write("z.csv", "a,b,c,y", "1,2,3,up"), layout="wide", features=2, target="y"
    )


@pytest.mark.parametrize(("head", "one", "two"), [("name,", "H1,", "H2,"), ("", "", "")])
def test_a_wide_test_file_continues_each_series(write, ready, head, one, two):
    train = write("x.csv", head + "a,b,c,d,e,f", one + "1,2,3,4,5,6", two + "9,8,7,6,5,")
    test = write("t.csv", head + "a,b", one + "7,8", two + "4,3")
    run = ready("forecasting", train=train, test=test, validation=0, layout="wide", horizon=2)
    assert run.parts[TEST].targets.padded()[..., 0].tolist() == [[7, 8], [4, 3]]
    assert later(run, test)["value"].to_list() == [7, 8, 4, 3]


def test_absent_rows_are_zero_however_many(write, ready, notes):
    train = write("x.csv", "day,units", *(f"{day(t)},5" for t in (0, 1, 5, 12)))
    run = ready("forecasting", train=train, gaps="zero", **WHOLE)
    assert run.rows.frame["units"].to_list() == [5, 5, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 5]
    assert any("9 absent rows (daily) taken as zero" in note for note in notes)


def test_codes_are_categories_and_spaces_do_not_count(ready, tmp_path, notes):
    rows = {"code": [7, 3, None, 7, 3], "y": ["a", " a", None, "b ", "b"]}
    pl.DataFrame(rows).write_parquet("x.parquet")
    run = ready("classification", train="x.parquet", target="y", categories="code", window=2, **WHOLE)
    assert (run.task.schema.inputs, run.task.labels) == ({"code": "category"}, ["a", "b"])
    assert any("1 empty row" in note for note in notes)


def test_several_id_and_time_columns_carry_through_to_the_kept_rows(write, ready):
    rows = [f"{shop},{item},2024,{m},{m * m}" for shop in "ab" for item in "xy" for m in range(1, 9)]
    train = write("x.csv", "shop,item,year,month,units", *rows)
    run = ready("forecasting", train=train, id=["shop", "item"], time=["year", "month"], **WHOLE)
    kept = load_rows(Table(run.task.kept_rows(run.rows), "kept"), run.task.schema, with_targets=False)
    assert kept.frame["time"].filter(kept.last).to_list() == [date(2024, 8, 1)] * 4


def test_a_records_name_is_its_id(write, ready):
    train = write("x.csv", "id,text,y", "r1,ACGT,a", "r2,GGTA,b")
    assert ready("classification", train=train, target="y", **WHOLE).task.schema.id == ["id"]


@pytest.mark.parametrize(
    "lines", [("1 very good", "0 so bad"), ("very good", "so bad"), ("text,label", "very good,1", "so bad,0")]
)
def test_named_columns_read_a_later_file_with_or_without_header_and_target(write, ready, lines):
    train = write("x.data", "1 a fine film", "0 a dull film", "1 great")
    run = ready("classification", train=train, columns=["label", "text"], target="label", **WHOLE)
    assert later(run, write("new.data", *lines))["text"].to_list() == ["very good", "so bad"]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("plain", [True, False])
def test_a_later_file_may_be_saved_like_training_or_plainly(write, ready, monkeypatch, header, plain):
    top = ["Report", "by us", *(["day;units"] if header else [])]
    train = write("x.csv", *top, *(f"{day(t)};{t},5" for t in range(6)))
    keys = {"separator": ";", "decimal": ",", "skip_rows": 2, "columns": [] if header else ["day", "units"]}
    run = ready("forecasting", train=train, **keys, **WHOLE)
    new = write("new.csv", "day,units", *(f"{day(t)},{t}.5" for t in range(6))) if plain else train
    assert later(run, new)["units"].to_list() == [t + 0.5 for t in range(6)]
    with open(new, "rb") as file:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file))
        assert later(run, "-")["units"].to_list() == [t + 0.5 for t in range(6)]


def test_skip_rows_spares_the_rows_of_a_file_with_no_title(write, ready):
    rows = [f"{day(t)},{t * t}" for t in range(6)]
    run = ready(
        "forecasting", train=write("x.csv", "Report", *rows), skip_rows=1, columns=["d", "u"], **WHOLE
    )
    assert later(run, write("new.csv", *rows))["u"].to_list() == [t * t for t in range(6)]


def test_rows_out_of_order_give_the_clean_result(write, ready):
    rows = [f"{shop},{day(t)},{t * t}" for shop in "ab" for t in range(30)]
    runs = [
        ready("forecasting", train=write("x.csv", "shop,day,units", *order), id="shop")
        for order in (rows, np.random.default_rng(0).permutation(rows))
    ]
    for clean, shuffled in zip(*(run.parts for run in runs), strict=True):
        assert np.array_equal(clean.main.padded(), shuffled.main.padded())
        assert np.array_equal(clean.targets.padded(), shuffled.targets.padded())


def test_a_missing_input_is_filled_from_the_past_and_a_missing_target_left_out(write, ready):
    train = write("x.csv", "heat,y", "4,1", ",2", "9,", "2,7")
    run = ready("regression", train=train, target="y", window=1, **WHOLE)
    assert (run.parts[TRAIN].main.padded().ravel().tolist(), targets(run, TRAIN)) == ([4, 4, 2], [1, 2, 7])


def test_weekdays_get_no_invented_rows(write, ready):
    train = write("x.csv", "day,units", *(f"{day(t)},{t % 4}" for t in range(26) if t % 7 < 5))
    run = ready("forecasting", train=train, **WHOLE)
    assert len(run.rows) == 20
    assert run.task.schema.spacing.shift(run.rows.frame["day"][-1:], np.array([1]))[0] == day(28)


def test_memory_follows_the_rows_and_not_the_window():
    pl.DataFrame({"units": np.random.default_rng(0).normal(size=100_000)}).write_csv("x.csv")
    recipe = load_recipe({"task": "forecasting", "data": {"train": "x.csv", "window": 2000}}).recipe
    tracemalloc.start()
    prepare(recipe)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # the windows, copied, would take 800 MB
