"""A backtest for a planner: its stride, its baseline, its scores by series, and the plots of chosen ones."""

import gzip
import json
import shutil
from datetime import date, timedelta
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import seqkit

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

FORMAT_1 = Path(__file__).parents[2] / "stored/format-1/forecasting/run"
WILD = "<script>$x$</script>"
ITEMS = [*(f"item {number}" for number in range(9)), WILD]
FIRST, DAYS = date(2024, 1, 1), 60


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """`WILD` jumps in the held-out days. "item 0" lacks its last value, and "item 1" its last two days."""
    random, rows = np.random.default_rng(0), []
    for level, item in reversed(list(enumerate(ITEMS, 1))):
        for day in range(DAYS - 2 * (item == "item 1")):
            units = 10 * level + random.normal() + 300 * (item == WILD and day >= DAYS - 5)
            units = None if (item, day) == ("item 0", DAYS - 3) else units
            rows.append(("north", item, FIRST + timedelta(day), units, random.normal()))
    file = tmp_path_factory.mktemp("backtest") / "sales.csv"
    pl.DataFrame(rows, ["shop", "item", "day", "units", "margin"], orient="row").write_csv(file)
    return file


@pytest.fixture(scope="module")
def recipe(data):
    keys = {"train": data, "id": ["shop", "item"], "target": ["units", "margin"], "window": 6, "horizon": 3}
    keys |= {"validation": 6, "test": 12}
    rest = {"layers": "rnn(2)", "head": {"ensemble": 1}, "train": {"epochs": 1}}
    return {"task": "forecasting", "data": keys, **rest}


@pytest.fixture(scope="module")
def run(recipe, data, train):
    return train(recipe, data.parent / "run")


def check_by_series(result):
    """Works the scores of `units` out again from the predictions."""
    truth = pl.col("units_true")
    expected = result["predictions"].drop_nulls("units_true").group_by("item")
    expected = expected.agg(
        values=pl.len(),
        mae=(pl.col("units") - truth).abs().mean(),
        rmse=((pl.col("units") - truth) ** 2).mean().sqrt(),
        coverage=truth.is_between(pl.col("units_lower"), pl.col("units_upper")).mean(),
        baseline_mae=(pl.col("baseline_units") - truth).abs().mean(),
    )
    table = result["by_series"]
    found = table.filter(target="units").select(expected.columns)
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, rel_tol=1e-4)
    assert table.columns[: 4 + len(result["metrics"])] == [
        "shop",
        "item",
        "target",
        "values",
        *result["metrics"],
    ]
    for prefix, scores in (("", result), ("baseline_", result["baseline"])):
        assert np.average(table[f"{prefix}mae"], weights=table["values"]) == pytest.approx(
            scores["metrics"]["mae"], rel=1e-4
        )


def test_scores_by_series_are_those_of_the_predictions(run):
    check_by_series(run.evaluate(predictions=True, by_series=True))
    assert "by_series" not in run.evaluate()


def test_scores_by_series_go_to_a_file_a_pipe_or_the_json(run, cli, tmp_path):
    expected = run.evaluate(by_series=True)["by_series"]
    written = cli("evaluate", run.path, "--by-series", tmp_path / "series.parquet")
    assert written.out == cli("evaluate", run.path).out
    assert_frame_equal(pl.read_parquet(tmp_path / "series.parquet"), expected)
    piped = cli("evaluate", run.path, "--by-series", "-").table()
    printed = json.loads(cli("evaluate", run.path, "--by-series", "-", "--json").out)
    for found in (piped, pl.DataFrame(printed["by_series"])):
        assert_frame_equal(found, expected, check_dtypes=False)


def test_a_stride_counts_back_from_the_latest_origin_of_all_series(run, data):
    every, thinned = (run.evaluate(predictions=True, quantiles=0.1, stride=n) for n in (None, 4))
    origins = [FIRST + timedelta(DAYS - 4 - back) for back in (8, 4, 0)]
    assert_frame_equal(thinned["predictions"], every["predictions"].filter(pl.col("origin").is_in(origins)))
    assert thinned["metrics"] == every["metrics"] and "every origin" in thinned["warnings"][-1]

    on_file = run.evaluate(data, predictions=True, quantiles=0.1, stride=4, by_series=True)
    unseen = on_file["predictions"].filter(~pl.col("learned")).drop("learned")
    assert_frame_equal(unseen.filter(pl.col("origin") >= origins[0]), thinned["predictions"], rel_tol=1e-4)
    assert on_file["predictions"]["learned"].any() and 3 * on_file["examples"] == len(unseen)
    check_by_series(on_file | {"predictions": unseen})


@pytest.mark.parametrize("unix", [False, True])
def test_a_stride_needs_no_dates_and_a_report_no_second_step(recipe, train, tmp_path, unix):
    table = pl.DataFrame({"id": ["a"] * 40 + ["b"] * 41, "y": np.random.default_rng(0).normal(size=81)})
    if unix:
        table = table.with_columns(timestamp=1_700_000_000 + 3600 * pl.int_range(pl.len()).over("id"))
    keys = {"train": table, "id": "id", "target": "y", "window": 4, "horizon": 1, "validation": 6, "test": 6}
    run = train(recipe | {"data": keys}, tmp_path / "run")
    assert "Coverage one step ahead" in (run.path / "report.html").read_text(encoding="utf-8")
    stored, on_file = (
        run.evaluate(data, stride=3, predictions=True)["predictions"] for data in (None, table)
    )
    last = [1_700_000_000 + 3600 * hour for hour in (36, 39)] if unix else [39, 40]
    assert stored.group_by("id").max().sort("id")["origin"].to_list() == last
    assert stored["id", "origin"].equals(on_file["id", "origin"].join(stored, ["id", "origin"], "semi"))


def test_a_series_with_no_origin_on_the_stride_is_noted(run):
    assert "no origin of 1 series" in str(run.evaluate(predictions=True, stride=50)["warnings"])


def test_cross_validation_gives_quantiles_and_pools_each_series(recipe):
    result = seqkit.cross_validate(recipe, 2, stride=5, quantiles=0.1)
    table = result["predictions"]
    assert table.columns[-4:] == ["margin_q0.1", "baseline_units", "baseline_margin", "fold"]
    assert table["origin"].unique().sort().to_list() == [FIRST + timedelta(DAYS - n) for n in (9, 4)]
    check_by_series(result)


def test_a_run_of_format_1_works_them_out_from_its_data(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    (run / "sales.csv").write_bytes(gzip.decompress((FORMAT_1.parent / "sales.csv.gz").read_bytes()))
    result = seqkit.load(run).evaluate(predictions=True, by_series=True, stride=2)
    table = result["by_series"]
    assert np.average(table["mae"], weights=table["values"]) == pytest.approx(
        result["metrics"]["mae"], rel=1e-3
    )
    assert result["predictions"].columns[-1].startswith("baseline_")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["evaluate", "--stride", "0"], "at least 1"),
        (["evaluate", "--stride", "2"], "name a file to score"),
        (["evaluate", "-o", "a.csv", "--by-series", "a.csv"], "a name of its own"),
        (["evaluate", "--by-series", "sales.csv"], "never overwritten"),
        (["predict", "--series", "units"], "--plot FILE"),
        (["predict", "--plot", "a.svg", "--series", "north,itm 3"], 'Did you mean "north,item 3"? Join'),
    ],
)
def test_a_mistake_is_refused(run, data, cli, monkeypatch, arguments, said):
    monkeypatch.chdir(data.parent)
    refused = cli(arguments[0], run.path, *arguments[1:])
    assert (refused.status, refused.out, said in refused.err) == (2, "", True), refused.err


def test_other_tasks_refuse_these_options(cli, tmp_path):
    run = FORMAT_1.parents[1] / "regression/run"
    assert "--by-series has no meaning" in cli("evaluate", run, "--by-series", "-").err
    assert "--stride has no meaning" in cli("evaluate", run, "--stride", "2").err
    assert "--series has no meaning" in cli("predict", run, "--plot", tmp_path / "a.svg", "--series", "a").err


@pytest.mark.parametrize("command", ["predict", "forecast"])
def test_a_plot_shows_the_series_that_are_named(run, data, cli, tmp_path, command):
    given = [run.path] if command == "predict" else [data, "--id", "shop", "--id", "item"]
    names = ["--series", "north,item 2", "--series", f"north,{WILD}", "--series", "margin"]
    done = cli(command, *given, "--plot", tmp_path / "a.svg", *names)
    assert done.table()["item"].n_unique() == len(ITEMS)
    texts = [
        one.text for one in ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")
    ]
    titles = [text for text in texts if text.startswith("Forecast of")]
    assert titles == [f"Forecast of margin, shop north, item {item}" for item in ("item 2", WILD)]


def test_a_plot_of_anomalies_shows_the_machine_that_is_named(trained, cli, tmp_path):
    run, toy = trained("anomaly-detection")
    assert cli("predict", run.path, toy.data, "--plot", tmp_path / "a.svg", "--series", "small").status == 0
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert drawn.count(", pump ") == drawn.count(", pump small") > 0


def test_the_report_draws_and_lists_the_worst_series_as_text(run):
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<h3>Backtest of total units</h3>" in page
    assert f"<h3>Backtest of units, shop north, item {escape(WILD)}</h3>" in page
    first_row = page.split("<h3>The worst series</h3>")[1].split("<tbody>")[1].split("</tr>")[0]
    assert escape(WILD) in first_row and ">units<" in first_row
