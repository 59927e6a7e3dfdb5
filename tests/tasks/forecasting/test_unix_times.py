"""A series in Unix numbers is read as dates, and predicted in those numbers."""

import io

import numpy as np
import polars as pl
import pytest

STAMPS = (1_704_067_200 + 3600 * np.arange(300)) * 1000


@pytest.mark.parametrize("task", ["forecasting", "anomaly-detection"])
def test_every_command_writes_the_times_as_the_file_does(cli, tmp_path, monkeypatch, task):
    monkeypatch.chdir(tmp_path)
    rows = pl.DataFrame({"ts": STAMPS, "load": np.random.default_rng(0).normal(size=300)})
    rows.reverse().write_csv("a.csv")
    recipe = f"task: {task}\ndata: {{train: a.csv, window: 4}}\nlayers: gru(2) → dense\ntrain: {{epochs: 1}}"
    (tmp_path / "r.yaml").write_text(recipe, encoding="utf-8")
    assert cli("train", "r.yaml").status == 0
    expected = [STAMPS[-1] + 3_600_000] if task == "forecasting" else STAMPS[::-1].tolist()

    assert cli("predict", "r.yaml", "a.csv", "-o", "p.csv", "--plot", "p.png").status == 0
    assert pl.read_csv("p.csv")["ts"].to_list() == expected
    assert cli("evaluate", "r.yaml", "-o", "e.csv").status == 0
    assert set(pl.read_csv("e.csv")["ts"]) < set(STAMPS)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(rows.write_csv().encode())))
    assert pl.read_csv(cli("stream", "r.yaml").out.encode())["ts"][-1] == max(expected)
