"""Which columns of a wide table are steps, and in what order."""

import json

import numpy as np
import pandas as pd
import pytest

from seqkit.data.dataset import load_rows, read_rows
from seqkit.data.rows import PART
from seqkit.data.schema import Schema
from seqkit.errors import UserError
from seqkit.recipe.loading import dump_recipe, load_recipe
from seqkit.streaming.delimited import Delimited
from seqkit.streaming.readers import JsonLines
from seqkit.workflows.train.prepare import prepare

ROWS = 20
STEPS = [f"t{at}" for at in range(1, 13)]
ROW = {name: at + 0.5 for at, name in enumerate(STEPS)}
LABELS = {"y": ["a", "b"] * (ROWS // 2)}
SHUFFLED = np.random.default_rng(0).permutation(ROWS).tolist()


def steps(names=STEPS):
    """The step at each place has that number, plus a half."""
    return {name: [at + 0.5] * ROWS for at, name in enumerate(names)}


@pytest.fixture
def trained(tmp_path, notes):
    """The schema and the rows, which the recipe as a run stores it must give too."""

    def run(table, task="classification", header=True, **keys):
        pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False, header=header)
        keys = {"target": "y"} | keys if task == "classification" else keys
        data = {"train": str(tmp_path / "a.csv"), "layout": "wide", "validation": 0, "test": 0, **keys}
        first = prepare(load_recipe({"task": task, "data": data}).recipe)
        (tmp_path / "stored.yaml").write_text(dump_recipe(first.recipe), encoding="utf-8")
        assert prepare(load_recipe(tmp_path / "stored.yaml").recipe).rows.frame.equals(first.rows.frame)
        return Schema.model_validate_json(first.task.schema.model_dump_json()), first.rows.frame

    return run


def numbers(frame):
    return np.concatenate([np.ravel(cell) for cell in frame["value"].to_list()]).tolist()


def streamed(schema, text):
    lines = text.splitlines()
    reader = JsonLines(schema, 0) if text.startswith("{") else Delimited(schema, 0, None)
    rows, faults = reader.rows(lines)
    if faults:
        raise faults[0]
    return load_rows(schema.wide.gather(reader.table(rows), with_targets=False), schema, with_targets=False)


@pytest.fixture(params=["csv", "jsonl", "frame", "stream csv", "stream jsonl"])
def later(request, tmp_path):
    """The numbers that are read from rows, given in each way."""

    def read(schema, *rows):
        source, way = pd.DataFrame(rows), request.param.split()
        text = source.to_csv(index=False) if "csv" in way else "\n".join(map(json.dumps, rows))
        if "stream" in way:
            return numbers(streamed(schema, text).frame)
        if way != ["frame"]:
            (source := tmp_path / f"new.{way[0]}").write_text(text)
        return numbers(read_rows(source, schema, with_targets=False).frame)

    return read


@pytest.mark.parametrize(
    "row",
    [
        dict(reversed(ROW.items())),
        dict(sorted(ROW.items())),
        {"order_no": 1001, **ROW, "remark": "late"},
        {name.upper(): value for name, value in reversed(ROW.items())},
    ],
    ids=["reversed", "sorted", "extra", "capitals"],
)
def test_steps_are_found_by_name(trained, later, row):
    assert later(trained(steps() | LABELS)[0], row) == list(ROW.values())


@pytest.mark.parametrize("names", [["low", "mid", "top"], ["400", "410", "420"], ["lag3", "lag2", "lag1"]])
def test_any_names_keep_the_order_of_training(trained, later, names):
    schema, _ = trained(steps(names) | LABELS)
    assert later(schema, {names[2]: 3, names[0]: 1, names[1]: 2}) == [1, 2, 3]


@pytest.mark.parametrize("task", ["classification", "forecasting"])
@pytest.mark.parametrize("row", [{"age": 41, "income": 52}, {k: v for k, v in ROW.items() if k != "t7"}])
def test_missing_steps_are_refused_by_name(trained, later, task, row):
    schema, _ = trained(steps() | (LABELS if task == "classification" else {}), task)
    with pytest.raises(UserError, match=r'cannot be found: .*"t7"'):
        later(schema, row)


def test_ragged_sequences_may_end_sooner_or_later(trained, later):
    schema, _ = trained(steps(STEPS[:2]) | {"t3": [None, 1] * (ROWS // 2)} | LABELS)
    assert later(schema, {"t1": 1}, {"t4": 5, "t3": 4, "t2": 3, "t1": 2}) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "names",
    [
        [f"w{at}" for at in range(5, 13)],
        [f"1/{day}/24" for day in range(26, 32)] + ["2/1/24", "2/2/24"],
        [f"{month} 2023" for month in ("Jul", "Aug", "Sep", "Oct", "Nov", "Dec")] + ["Jan 2024", "Feb 2024"],
        [f"Q{quarter}_{year}" for year in (2023, 2024) for quarter in range(1, 5)],
        [str(year) for year in range(2017, 2025)],
    ],
)
def test_a_later_series_may_cover_further_periods(trained, later, names):
    schema, _ = trained({"store": SHUFFLED} | steps(names[:6]), "forecasting")
    row = {name: names.index(name) for name in reversed(names[2:])}
    assert later(schema, {"store": 3, **row, "total": 99}) == list(range(2, 8))


@pytest.mark.parametrize("names", [sorted(STEPS), ["2024", "2023", "2022", "2021"]])
def test_periods_sorted_as_text_or_newest_first_are_put_in_order(trained, names):
    table = {"store": [f"s{at}" for at in SHUFFLED]} | {
        name: [int(name.strip("t")) % 20] * ROWS for name in names
    }
    _, frame = trained(table, "forecasting")
    assert numbers(frame)[: len(names)] == list(range(1, len(names) + 1))


@pytest.mark.parametrize("names", [STEPS, ["low", "mid", "top"]])
@pytest.mark.parametrize(
    ("extra", "ids"),
    [
        ({"": range(ROWS)}, []),
        ({"": SHUFFLED}, []),
        ({"Unnamed: 0": SHUFFLED, "name": [f"n{at}" for at in SHUFFLED]}, ["name"]),
        ({"order_no": [1000 + at for at in SHUFFLED]}, ["order_no"]),
        ({"patient_id": [1, 2] * (ROWS // 2)}, ["patient_id"]),
    ],
)
def test_an_index_or_an_id_is_no_step(trained, later, names, extra, ids):
    schema, frame = trained(extra | steps(names) | LABELS)
    expected = [at + 0.5 for at in range(len(names))]
    assert (schema.id, numbers(frame)) == (ids, expected * ROWS)
    assert later(schema, dict(zip(names, expected, strict=True))) == expected


def test_numbers_that_together_name_a_series_are_its_id(trained):
    table = {"store": [1, 2] * (ROWS // 2), "item": [at // 2 for at in range(ROWS)]} | steps()
    schema, frame = trained(table, "forecasting")
    assert (schema.id, frame.height) == (["store", "item"], ROWS * len(STEPS))


def test_a_test_file_that_repeats_the_training_periods_adds_only_the_further_ones(trained, tmp_path):
    pd.DataFrame({"store": SHUFFLED} | steps()).to_csv(tmp_path / "b.csv", index=False)
    table = {"store": SHUFFLED} | steps(STEPS[:9])
    _, frame = trained(table, "forecasting", test=str(tmp_path / "b.csv"), horizon=2)
    assert numbers(frame) == list(ROW.values()) * ROWS


@pytest.mark.parametrize(
    "table",
    [
        {"t": range(1, ROWS + 1)} | steps(),
        {"Unnamed: 0.1": SHUFFLED, "Unnamed: 0": SHUFFLED} | steps(),
        steps() | {"row_no": range(1001, 1001 + ROWS)},
    ],
    ids=["named like the steps", "saved twice", "after the steps"],
)
def test_an_index_is_no_step_under_any_name(trained, table):
    assert numbers(trained(table | LABELS)[1]) == list(ROW.values()) * ROWS


@pytest.mark.parametrize("ids", [{}, {"id": range(500, 500 + ROWS)}])
def test_a_subject_stays_on_one_side_of_the_split(trained, ids):
    table = ids | {"speaker": [at // 2 for at in range(ROWS)]} | steps() | LABELS
    _, frame = trained(table, validation=0.3, test=0.3)
    parts = frame[PART].to_list()
    assert len(set(parts)) == 3 and parts[::2] == parts[1::2]


def test_years_alone_are_a_header(trained):
    _, frame = trained(steps([str(year) for year in range(2017, 2025)]), "forecasting")
    assert (frame.height, frame["value"].max()) == (ROWS * 8, 7.5)


def test_an_index_is_no_step_without_a_header(trained):
    _, frame = trained({"": range(ROWS)} | steps() | LABELS, header=False, target="column_14")
    assert numbers(frame) == list(ROW.values()) * ROWS


def test_a_column_in_doubt_is_refused_until_the_steps_are_listed(trained):
    table = {"age": [30, 40] * (ROWS // 2)} | steps() | LABELS
    with pytest.raises(UserError, match=r'"age".*data\.inputs'):
        trained(table)
    assert numbers(trained(table, inputs=STEPS[:2])[1])[:4] == [0.5, 1.5] * 2
    assert numbers(trained(table, inputs=["age", "t1"])[1])[:2] == [30, 0.5]


@pytest.mark.parametrize("line", ["1,2,3", "1001,1,2,3", "1001,1,2,3,0"])
def test_a_file_with_no_header_is_read_by_its_width(trained, tmp_path, line):
    schema, _ = trained({"id": SHUFFLED} | steps(STEPS[:3]) | {"y": [0, 1] * (ROWS // 2)})
    (tmp_path / "new.csv").write_text(line)
    assert numbers(read_rows(tmp_path / "new.csv", schema, with_targets=False).frame) == [1, 2, 3]
    assert numbers(streamed(schema, line).frame) == [1, 2, 3]


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame])
def test_an_array_is_read_by_place(trained, wrap):
    schema, _ = trained(steps() | LABELS)
    rows = read_rows(wrap([list(ROW.values())]), schema, with_targets=False)
    assert numbers(rows.frame) == list(ROW.values())
