"""An alarm names its channel and its reason, and a fault is one episode."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

import seqkit
from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

STEP = np.arange(400)
FAULT = (STEP >= 200) & (STEP < 280)


def pump(name, seed, steps=400):
    """Flow and power follow one load, each machine in its own way. Vibration is apart."""
    random = np.random.default_rng(seed)
    load, noise = random.uniform(-1, 1, steps), random.normal(size=(4, steps))
    slope, begin = {"a": (5, datetime(2024, 1, 1)), "b": (-50, datetime(2024, 6, 1))}[name]
    return pl.DataFrame(
        {
            "pump": name,
            "time": [begin + timedelta(seconds=step) for step in range(steps)],
            "flow": 50 + 10 * load + 0.3 * noise[0],
            "pressure": 4 - load + 0.03 * noise[1],
            "power": 100 + slope * (load + 0.03 * noise[2]),
            "vibration": 2 + 0.1 * noise[3],
        }
    )


def changed(rows, name, where, values):
    return rows.with_columns(pl.Series(name, np.where(where, values, rows[name])))


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    data = {"train": pl.concat([pump("a", 0, 600), pump("b", 1, 600)]), "id": "pump", "window": 24}
    keys = {"task": "anomaly-detection", "data": data, "layers": "gru(4)", "train": {"epochs": 2}}
    return train(keys, tmp_path_factory.mktemp("plant") / "run")


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_channel_that_parts_from_the_others_is_found_on_each_machine(run, name):
    normal = pump(name, 2)
    rows = changed(normal, "power", FAULT, pump(name, 3)["power"])  # as plausible as before, on its own
    found = run.predict(rows).with_columns(true=normal["power"])
    assert found.filter(~FAULT)["anomaly"].mean() < 0.02
    assert len(flagged := found.filter(FAULT, "anomaly")) > 0.85 * FAULT.sum()
    assert ((flagged["channel"] == "power") & (flagged["reason"] == "out of step")).mean() > 0.8
    assert (flagged["expected"] - flagged["true"]).abs().median() < 0.1 * normal["power"].std()
    assert run.predict(rows, spans=True).select("channel", "label").rows() == [("power", "out of step")]


@pytest.mark.parametrize(
    ("reason", "where", "values"),
    [
        ("spike", STEP == 200, 4),
        ("shift", FAULT, pump("a", 2)["vibration"] + 0.35),
        ("out of range", FAULT, pump("a", 2)["vibration"] + 5),
        ("stuck", FAULT, 2.05),
    ],
)
def test_a_fault_is_one_episode_with_its_reason(run, reason, where, values):
    rows = changed(pump("a", 2), "vibration", where, values)
    found, [episode] = run.predict(rows), run.predict(rows, spans=True).to_dicts()
    flagged = found.filter("anomaly")
    assert episode == {
        "pump": "a",
        "start": flagged["time"].min(),
        "end": flagged["time"].max(),
        "label": reason,
        "confidence": flagged["score"].max(),
        "channel": "vibration",
        "steps": len(flagged),
    }
    assert flagged["expected"].median() == pytest.approx(2, abs=0.2)
    assert found["reason"].is_not_null().equals(found["anomaly"], check_names=False)


def test_episodes_keep_channels_and_machines_apart_in_a_file_of_any_order(run):
    a = changed(changed(pump("a", 2), "vibration", STEP == 100, 4), "flow", STEP == 108, 500)
    rows = pl.concat([a, changed(pump("b", 2), "vibration", STEP == 100, 4)])
    found = run.predict(rows.sample(fraction=1, shuffle=True, seed=0), spans=True).sort("start")
    assert found.select("pump", "channel").rows() == [("a", "vibration"), ("a", "flow"), ("b", "vibration")]
    assert run.predict(rows, spans=True, threshold=1).shape == (0, found.width)


def test_explain_points_at_the_channel_that_raised_the_score(run):
    rows = changed(pump("a", 2), "vibration", STEP == 200, 4)
    for result in (run.explain(rows), run.explain(rows, example=201)):
        assert next(iter(result["inputs"].items())) == ("vibration", 1)
        assert (result["reasons"], result["steps"], result["examples"]) == ({"spike": 1}, [1], 1)


def test_the_command_and_the_server_give_the_same_episodes(run, cli, tmp_path):
    changed(pump("a", 2), "vibration", FAULT, 2.05).write_csv(file := tmp_path / "rows.csv")
    printed = cli("predict", run.path, file, "--spans", "--json", "--plot", tmp_path / "plot.svg")
    assert [row["label"] for row in json.loads(printed.out)["answers"]] == ["stuck"]
    assert "threshold" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    client = TestClient(create_app(RunFolder.open(run.path), None), "http://127.0.0.1")
    rows = pl.read_csv(file).to_dicts()
    assert client.post("/predict?spans=true", json=rows).json() == json.loads(printed.out)["answers"]
    assert len(client.post("/predict?spans=false", json=rows).json()) == len(rows)
    assert client.post("/predict?spans=maybe", json=rows).status_code == 400


def test_a_task_without_spans_refuses_them(trained):
    run, toy = trained("regression")
    with pytest.raises(seqkit.UserError, match="--spans has no meaning for regression"):
        run.predict(toy.data, spans=True)
