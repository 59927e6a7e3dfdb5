"""What the readers owe to a body that comes from a stranger."""

import json

import polars as pl
import pytest

WIDE = pl.DataFrame({f"c{number}": [1] for number in range(10_001)})


@pytest.mark.parametrize(
    ("body", "sent_as", "status", "said"),
    [
        ('[{"case": [1], "t": 0, "level": 1, "colour": "red"}]', "application/json", 400, "found a list"),
        ('[{"\\ud800": [1]}]', "application/json", 400, "broken"),
        (json.dumps([{f"c{number}": 1} for number in range(3000)]), "application/json", 413, "64 MiB"),
        (WIDE.write_json(), "application/json", 413, "10,001 columns"),
        (WIDE.write_csv(), "text/csv", 413, "10,001 columns"),
    ],
    ids=["list as id", "half a character", "sparse rows", "wide JSON", "wide CSV"],
)
def test_an_odd_table_is_refused(served, body, sent_as, status, said):
    reply = served("classification").post("/predict", content=body, headers={"Content-Type": sent_as})
    assert reply.status_code == status and said in reply.json()["error"]


def test_a_body_is_read_in_the_dialect_of_the_recipe(train, client_of, cli, tmp_path):
    (file := tmp_path / "sales.csv").write_text("".join(f"{day};{day % 7},5\n" for day in range(60)))
    data = {"train": file, "columns": ["day", "units"], "time": "day", "decimal": ",", "window": 4}
    recipe = {"task": "forecasting", "data": data, "layers": "gru(4) → dense", "train": {"epochs": 1}}
    run = train(recipe, tmp_path / "run").path
    reply = client_of(run).post("/predict", content=file.read_bytes(), headers={"Content-Type": "text/csv"})
    assert reply.text == cli("predict", run, file).out
