"""Anomalies of each kind are found, normal steps are left alone, and labels only score."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import seqkit
from seqkit.data.dataset import load_dataset
from seqkit.data.rows import Rows
from seqkit.recipe.keys import Data
from seqkit.runs.folder import RunFolder
from seqkit.tasks.anomalies.limits import tail_limit
from seqkit.tasks.anomalies.normal_behaviour import STATISTICS, NormalProfile
from seqkit.tasks.anomalies.task import AnomalyDetection

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

HOURS = np.arange(600)
CYCLE = 3 * np.sin(2 * np.pi * HOURS / 24)
NORMAL = 10 + CYCLE + np.random.default_rng(1).normal(0, 0.2, len(HOURS))
DAY = (HOURS >= 300) & (HOURS < 324)


def pump(flow, name="small"):
    times = [datetime(2024, 3, 1) + timedelta(hours=hour) for hour in range(len(flow))]
    return pl.DataFrame({"pump": name, "time": times, "flow": flow}).fill_nan(None)


@pytest.fixture
def run(trained):
    return trained("anomaly-detection")[0]


@pytest.mark.parametrize("name", ["small", "new"])
def test_normal_steps_raise_few_alarms_and_the_first_none(run, name):
    flagged = run.predict(pump(NORMAL, name))["anomaly"]
    assert flagged.mean() < 0.01
    assert not flagged[:48].any()


@pytest.mark.parametrize(
    ("flow", "where"),
    [
        (NORMAL + 3 * (HOURS == 300), HOURS == 300),
        (NORMAL + 30 * (HOURS == 2), HOURS == 2),
        (NORMAL - 2 * DAY, DAY),
        (np.where(DAY, NORMAL[299], NORMAL), DAY),
        (NORMAL - CYCLE * DAY, DAY),
        (NORMAL + np.maximum(HOURS - 300, 0) / 100, HOURS > 450),
    ],
    ids=["spike", "early spike", "shift", "stuck", "missing season", "drift"],
)
def test_an_anomaly_is_found(run, flow, where):
    flagged = run.predict(pump(flow))["anomaly"].to_numpy()
    assert flagged[where].mean() > 0.5


def test_a_spike_does_not_echo(run):
    flagged = run.predict(pump(NORMAL + 20 * (HOURS == 300)))["anomaly"]
    assert flagged[290:400].arg_true().to_list() == [10]


def test_missing_values_and_absent_rows_are_no_anomalies(run):
    missing = (HOURS < 3) | (HOURS % 37 == 0) | ((HOURS >= 200) & (HOURS < 260))
    rows = pump(np.where(missing, np.nan, NORMAL)).filter((HOURS < 400) | (HOURS > 410))
    answers = run.predict(rows)
    assert answers["score"].is_finite().all()
    assert not answers.filter(rows["flow"].is_null())["anomaly"].any()
    assert answers["anomaly"].mean() < 0.01


def test_every_row_is_answered_in_the_files_order(run):
    rows = pl.concat([pump(NORMAL), pump(100 * NORMAL, "large")])
    order = np.random.default_rng(0).permutation(rows.height)
    shuffled = run.predict(rows[order])
    assert shuffled.select("pump", "time").equals(rows[order].select("pump", "time"))
    np.testing.assert_allclose(shuffled["score"], run.predict(rows)["score"][order], atol=1e-4)
    assert run.predict(pl.concat([rows[:5], rows[:5]])).height == 10
    assert run.predict(rows[:1])["anomaly"].to_list() == [False]


@pytest.mark.parametrize("name", ["small", "new"])
def test_a_score_depends_only_on_the_history_before_it(run, name):
    flow = np.where(DAY, NORMAL[299], NORMAL) + 5 * (HOURS % 83 == 0)
    rows = pump(np.where((HOURS > 340) & (HOURS < 500), np.nan, flow), name)
    history, whole = RunFolder.open(run.path).task.history, run.predict(rows)["score"]
    for row in range(history, len(HOURS), 13):
        alone = run.predict(rows[row - history : row + 1])["score"][-1]
        assert alone == pytest.approx(whole[row], abs=1e-4), row


def test_the_threshold_can_be_overridden(run):
    answers = run.predict(pump(NORMAL), threshold=0.2)
    assert answers["anomaly"].equals(answers["score"] > 0.2)
    assert answers["anomaly"].mean() > 0.05


def test_a_limit_reaches_past_a_small_sample_and_ignores_an_outlier():
    errors = np.random.default_rng(0).exponential(size=300)
    assert tail_limit(errors, 1) == pytest.approx(np.log(1000), rel=0.25)
    assert tail_limit(np.append(errors, 1e6), 1) == pytest.approx(tail_limit(errors, 1), rel=0.2)


def test_each_step_is_scored_alone(run):
    from sklearn.metrics import precision_recall_fscore_support

    rows = pump(NORMAL + 5 * np.isin(HOURS, [310, 500])).with_columns(fault=np.where(DAY, "Yes", "normal"))
    expected = precision_recall_fscore_support(DAY, run.predict(rows)["anomaly"], average="binary")[:3]
    metrics = run.evaluate(rows)["metrics"]
    assert [metrics[name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert 0 < metrics["recall"] < 0.2


def test_an_unknown_label_is_refused(run):
    rows = pump(NORMAL).with_columns(fault=np.where(HOURS == 6, "maybe", "0"))
    with pytest.raises(seqkit.UserError, match='"maybe" in row 7'):
        run.evaluate(rows)


@pytest.mark.parametrize("labelled", [True, False])
def test_labels_change_no_weight_or_threshold(run, toy, train, labelled):
    problem = toy("anomaly-detection")
    keys, rows = problem.keys(), pl.read_csv(problem.data, infer_schema=False)
    if labelled:
        rows.with_columns(fault=np.arange(rows.height) % 3 == 0).write_csv(problem.data)
    else:
        rows.drop(keys["data"].pop("target")).write_csv(problem.data)
    other = train(keys, problem.data.parent / "run")
    assert (other.path / "model.onnx").read_bytes() == (run.path / "model.onnx").read_bytes()
    ours, theirs = RunFolder.open(run.path), RunFolder.open(other.path)
    assert theirs.task.limits == ours.task.limits
    np.testing.assert_array_equal(theirs.baseline.limits, ours.baseline.limits)
    if not labelled:
        result = json.loads(json.dumps(other.evaluate(problem.data), allow_nan=False))
        assert result["metric"] == "mae"
        for metrics in (result["metrics"], result["baseline"]["metrics"]):
            assert [name for name in metrics if metrics[name] is None] == ["precision", "recall", "f1"]


def test_constant_empty_and_text_columns_do_no_harm(train, tmp_path):
    rows = pl.DataFrame({"flow": NORMAL, "set": 5.0, "mode": ["a", "b"] * 300, "dead": None})
    rows.write_csv(tmp_path / "rows.csv")
    recipe = {"task": "anomaly-detection", "data": {"train": tmp_path / "rows.csv"}, "layers": "gru(8)"}
    run = train(recipe | {"train": {"epochs": 2}}, tmp_path / "run")
    answers = run.predict(rows.with_columns(set=5.0 + (HOURS == 400)))
    assert answers.columns == ["score", "anomaly", "channel", "reason", "expected"]
    assert answers.select("anomaly", "channel", "expected").row(400) == (
        True,
        "set",
        pytest.approx(5, abs=0.01),
    )
    assert answers["anomaly"].mean() < 0.02


def test_a_level_that_has_swung_only_a_few_times_gets_a_wider_range():
    def highest(period):
        values, first = np.sin(2 * np.pi * HOURS / period)[:, None], HOURS == 0
        usual = NormalProfile.fit(
            values, Rows(pl.DataFrame(), first, "rows"), [], window=4, lag=1, offsets=[]
        )
        return usual.facts[0][STATISTICS.index("highest")][0]

    assert 1 < highest(20) < 1.3
    assert highest(300) > 3


def test_known_anomalies_do_not_steer_a_split_by_id(tmp_path):
    def parts(first_odd):
        rows = pl.DataFrame({"unit": np.repeat(np.arange(20), 60), "load": np.sin(np.arange(1200))})
        rows.with_columns(odd=pl.col("unit").is_between(first_odd, first_odd + 6)).write_csv(
            tmp_path / "units.csv"
        )
        keys = Data(train=tmp_path / "units.csv", id="unit", target="odd")
        return load_dataset(keys, AnomalyDetection.task_layout).rows.part.tolist()

    assert parts(0) == parts(9)


def test_a_file_is_scored_without_its_known_anomalies(trained):
    run, toy = trained("anomaly-detection")
    result = run.evaluate(pl.read_csv(toy.data).drop(toy.keys()["data"]["target"]))
    assert result["metrics"]["f1"] is None
    assert any("nothing known to score against" in warning for warning in result["warnings"])
