"""Codes for a missing value are missing, and real values that look like them are not."""

import json
from io import StringIO

import numpy as np
import polars as pl
import pytest

from seqkit import UserError
from seqkit.data.dataset import read_rows
from seqkit.runs.folder import RunFolder
from seqkit.tasks.options import PredictOptions
from seqkit.workflows.stream import stream


def with_value(values, value, at=(20, 50)):
    values = list(values)
    for index in at:
        values[index] = value
    return values


def uniform(low, high, count=200):
    return np.random.default_rng(0).uniform(low, high, count).round(1).tolist()


@pytest.mark.parametrize(
    ("name", "values", "value", "missing"),
    [
        ("temp", uniform(21, 29), -999.0, True),
        ("temp", uniform(-10, 35), -99.9, True),
        ("rain", uniform(0, 3000), -999.0, True),
        ("co2", uniform(315, 420), -99.99, True),
        ("wind", uniform(0, 20), 999.9, True),
        ("pressure", uniform(980, 1040), 9999.0, True),
        ("pressure", uniform(1010, 1012), 999.0, False),
        ("balance", uniform(-800, 800), -999.0, False),
        ("visits", uniform(100, 700), 999.0, False),
        ("price", uniform(5, 60), 999.0, False),
        ("item", [9.0, 19.0, 29.0, 49.0, 99.0] * 40, 999.0, False),
        ("load", uniform(1, 5), 5000.0, False),
    ],
)
def test_a_sentinel_is_missing_only_far_from_the_other_values(prepared, name, values, value, missing):
    dirty = with_value(values, value)
    assert prepared("forecasting", {name: dirty}).rows.frame[name].null_count() == 2 * missing
    schema = prepared("forecasting", {name: values}).task.schema
    assert read_rows(pl.DataFrame({name: dirty}), schema, False).frame[name].null_count() == 2 * missing


def test_exact_numbers_keeps_what_is_not_declared(prepared):
    values = with_value(with_value(uniform(21, 29), -999.0), -1.0, at=[7])
    column = prepared("forecasting", {"v": values}, exact_numbers=True, missing=[-1]).rows.frame["v"]
    assert column.min() == -999 and column.is_null().arg_true().to_list() == [7]


def test_a_spike_stays_for_anomaly_detection(prepared):
    values = with_value(with_value(uniform(21, 29), 9999.0), -9999.0, at=[7])
    column = prepared("anomaly-detection", {"v": values}).rows.frame["v"]
    assert column.max() == 9999 and column.is_null().arg_true().to_list() == [7]


def test_declared_words_and_numbers_are_missing_in_every_role(prepared, tmp_path):
    lines = [f"{at // 5};{at},5;{'abc'[at % 3]};{at // 5 % 2}" for at in range(200)]
    lines[3], lines[4] = "0;***;***;0", "0;-1;-1;0"
    (tmp_path / "d.csv").write_text("\n".join(["id;v;kind;y", *lines]))
    keys = {"id": "id", "target": "y", "missing": [-1, "***"]}
    ready = prepared("classification", str(tmp_path / "d.csv"), **keys)
    assert ready.task.schema.inputs == {"v": "number", "kind": "category"}
    later = tmp_path / "new.json"
    later.write_text(json.dumps([{"id": 1, "v": v, "kind": "***"} for v in (2.5, "***", -1)]))
    frame = read_rows(later, ready.task.schema, False).frame
    assert frame["v"].to_list() == [2.5, None, None] and not frame["kind"].count()
    assert ready.rows.frame.select(pl.col("v", "kind").null_count()).row(0) == (2, 2)


@pytest.mark.parametrize(
    ("code", "keys"), [("-999.9", {}), ("***", {"missing": "***"}), ("0", {"missing": 0})]
)
def test_codes_in_a_wide_table_are_filled(prepared, code, keys):
    table = {f"t{step}": [str(one + step) for one in uniform(20, 30, 60)] for step in range(6)}
    table["t2"] = with_value(table["t2"], code)
    ready = prepared("classification", table | {"y": ["a", "b"] * 30}, layout="wide", target="y", **keys)
    inputs = ready.task.encoder.encode(ready.rows).padded()[..., 0]
    assert inputs[20, 2] == inputs[20, 1] and inputs.min() >= 20
    assert 20 < ready.task.encoder.scaling.mean[0] < 35 and ready.task.encoder.scaling.spread[0] < 5


def test_a_wild_known_input_is_filled_or_refused(prepared, tmp_path):
    task = prepared(
        "forecasting", {"y": uniform(300, 500), "temp": uniform(2, 22)}, known="temp", horizon=2
    ).task

    def future(temp):
        (tmp_path / "new.csv").write_text(f"y,temp\n400,10\n410,11\n,12\n,{temp}\n")
        return (
            task.prediction_inputs(read_rows(tmp_path / "new.csv", task.schema, False))
            .inputs["future"]
            .values[:, 0]
            .tolist()
        )

    assert future(-999) == [12, 12]
    assert future(40) == [12, 40]
    with pytest.raises(UserError, match=r'line 5, column "temp": "1200".*data\.exact_numbers'):
        future(1200)


def test_a_stream_reads_a_sentinel_as_an_empty_cell(trained):
    run, toy = trained("forecasting")

    def forecasts(cell):
        lines = toy.data.read_text().splitlines()[:41]
        lines[37] = f"{lines[37].rsplit(',', 1)[0]},{cell}"
        chunks = iter([("\n".join(lines) + "\n").encode(), b""])
        parts = stream(RunFolder.open(run.path), lambda: next(chunks), PredictOptions(), 10, None)
        return pl.read_csv(StringIO("".join(part.text for part in parts)))

    assert forecasts(-9999).equals(forecasts("")) and not forecasts(-9999).equals(forecasts(-9998))


def test_a_declared_word_keeps_the_decimal_mark_of_its_column(train, tmp_path):
    lines = [f"{at};{2000 + at},5" for at in range(60)]
    (tmp_path / "d.csv").write_text("\n".join(["t;v", *with_value(lines, "20;***", at=[20])]))
    data = {"train": tmp_path / "d.csv", "time": "t", "window": 4, "missing": "***"}
    keys = {"task": "forecasting", "data": data, "layers": "lstm(2) → dense", "train": {"epochs": 1}}
    run = RunFolder.open(train(keys, tmp_path / "run").path)
    for text, first in (("t;v\n1;2.125\n2;***\n3;2.125\n", 2125), ("t,v\n1,2.125\n2,***\n3,2.125\n", 2.125)):
        (tmp_path / "new.csv").write_text(text)
        assert read_rows(tmp_path / "new.csv", run.task.schema, False).frame["v"].to_list() == [
            first,
            None,
            first,
        ]
        chunks = iter([text.encode(), b""])
        parts = stream(run, lambda chunks=chunks: next(chunks), PredictOptions(), 10, None)
        answers = pl.read_csv(StringIO("".join(part.text for part in parts)), separator=text[1])
        np.testing.assert_allclose(answers["v"], [first] * 3, atol=2)
