"""Every row of the input has its prediction, in its place."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from starlette.testclient import TestClient

from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

TEXTS = [None, "superb", None, None, "so awful", None]
ROWS = pl.DataFrame({"review": TEXTS, "comment": [text and "seen" for text in TEXTS]})


@pytest.fixture
def run(trained):
    return trained("reviews")[0]


@pytest.fixture
def expected(run):
    return [run.predict(text=text or "")["prediction"].item() for text in TEXTS]


def labels(csv):
    return pl.read_csv(io.StringIO(csv), infer_schema=False)["prediction"].to_list()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet"])
def test_an_empty_row_of_a_file_keeps_its_place(suffix, run, expected, tmp_path):
    getattr(ROWS, "write_ndjson" if suffix == "jsonl" else f"write_{suffix}")(
        file := tmp_path / f"new.{suffix}"
    )
    assert run.predict(file)["prediction"].to_list() == expected


def test_an_empty_row_of_a_sheet_keeps_its_place(run, expected, tmp_path):
    ROWS[:-1].write_excel(tmp_path / "new.xlsx")  # a sheet ends with its last cell
    assert run.predict(tmp_path / "new.xlsx")["prediction"].to_list() == expected[:-1]


def test_an_empty_row_in_python_keeps_its_place(run, expected):
    assert run.predict(ROWS)["prediction"].to_list() == run.predict(TEXTS)["prediction"].to_list() == expected
    frame = pd.DataFrame(ROWS.to_dict(as_series=False), index=[9, 8, 7, 6, 5, 4])
    frame["label"] = run.predict(frame)["prediction"]
    assert frame["label"].to_list() == expected


def test_predict_stream_and_serve_count_blank_lines_alike(run, expected, cli, monkeypatch, tmp_path):
    content = b"review,comment\n,\nsuperb,seen\n\n,\nso awful,seen\n,\n\n"
    (file := tmp_path / "new.csv").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    client = TestClient(create_app(RunFolder.open(run.path), None), "http://127.0.0.1")
    assert labels(cli("predict", run.path, file, "--plot", tmp_path / "new.svg").out) == expected
    assert labels(cli("stream", run.path).out) == expected
    assert (
        labels(client.post("/predict", content=content, headers={"Content-Type": "text/csv"}).text)
        == expected
    )
    assert [row["prediction"] for row in client.post("/predict", json=ROWS.to_dicts()).json()] == expected


def test_an_empty_row_among_steps_has_nulls_and_moves_no_other(trained):
    run, toy = trained("anomaly-detection")
    rows = pd.read_csv(toy.data).head(100)
    scores = run.predict(rows)["score"]
    rows = rows.reindex([*range(50), -1, *range(50, 100)])
    rows["score"] = run.predict(rows)["score"]
    assert np.isnan(rows["score"][-1])
    np.testing.assert_allclose(rows["score"].drop(-1), scores)


@pytest.mark.parametrize("name", ["id", "ID"])
def test_a_prediction_keeps_the_id_when_inputs_is_set(name, train, cli, tmp_path):
    rows = [f"{number},{('purr', 'bark')[number % 2]} {number},x,{number % 2}\n" for number in range(40)]
    (tmp_path / "pets.csv").write_text(f"{name},text,other,label\n" + "".join(rows))
    (tmp_path / "new.csv").write_text(f"text,{name}\npurr,007\n,\nbark,\npurr,b\n")
    data = {"train": tmp_path / "pets.csv", "inputs": "text", "target": "label"}
    keys = {"task": "classification", "data": data, "layers": "rnn(2) → dense", "train": {"epochs": 1}}
    outcome = cli("predict", train(keys, tmp_path / "run").path, tmp_path / "new.csv", "--json")
    assert [row[name] for row in json.loads(outcome.out)["answers"]] == ["007", None, None, "b"]
