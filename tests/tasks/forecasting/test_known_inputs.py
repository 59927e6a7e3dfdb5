"""Inputs whose future is known, and the calendar."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import seqkit
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare

DAYS, HORIZON = 200, 3
SMALL = {"layers": "gru(4)", "train": {"epochs": 15, "learning_rate": 0.02, "batch_size": 32}}


@pytest.fixture(scope="module")
def rows():
    """Two shops, whose sales follow from the day's price and event alone. `truth` goes on past `units`."""
    random, count = np.random.default_rng(0), 2 * (DAYS + HORIZON)
    price, event = random.uniform(1, 3, count), random.choice(["none", "fair"], count)
    frame = pl.DataFrame(
        {
            "shop": ["west", "east"] * (count // 2),
            "day": [date(2024, 1, 1) + timedelta(row // 2) for row in range(count)],
            "price": price,
            "event": event,
            "truth": np.tile([100, 300], count // 2) - 20 * price + 30 * (event == "fair"),
        }
    )
    return frame.with_columns(units=pl.when(pl.int_range(count) < 2 * DAYS).then("truth"))


@pytest.fixture(scope="module")
def run(rows, train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("known")
    rows.drop("truth").write_csv(folder / "sales.csv")
    data = {"train": folder / "sales.csv", "id": "shop", "known": ["price", "event"], "horizon": HORIZON}
    return train({"task": "forecasting", "data": data | {"window": 24}, **SMALL}, folder / "run")


def test_the_cells_of_an_absent_row_are_counted_once(rows):
    gapped = pl.concat([rows[:50], rows[51:]]).drop("truth")
    data = {"train": gapped, "id": "shop", "known": ["price", "event"], "horizon": HORIZON}
    with collect_notes() as notes:
        prepare(load_recipe({"task": "forecasting", "data": data}).recipe)
    assert len([note for note in notes if "missing input" in note]) == 1


@pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")
def test_ids_that_are_found_keep_the_order_of_their_columns(rows):
    both = pl.concat(rows.select("shop", pl.lit(sku).alias("sku"), "day", "units") for sku in "ab")
    assert seqkit.forecast(both).columns[:2] == ["shop", "sku"]


def test_the_network_and_the_baseline_both_read_known_inputs(run, rows):
    for result in (run.evaluate(), run.evaluate(rows.drop("truth"))):
        assert result["baseline"]["name"] == "regression on lags and inputs"
        assert result["baseline"]["metrics"]["mae"] < 1  # the target is linear in them
        assert result["metrics"]["mae"] < result["naive_mae"] / 3


def test_a_forecast_reads_the_future_rows_of_the_training_file(run, rows):
    forecast = run.predict()
    assert forecast.height == 2 * HORIZON
    both = forecast.join(rows, on=["shop", "day"])
    assert (both["units"] - both["truth"]).abs().mean() < 6
    assert_frame_equal(forecast, run.predict(rows.drop("truth")))


@pytest.mark.parametrize(
    ("column", "values", "effect"), [("price", (2.5, 1.5), 20), ("event", ("none", "fair"), 30)]
)
def test_one_known_value_moves_only_its_own_step_of_its_own_series(run, rows, column, values, effect):
    chosen = (pl.col("shop") == "east") & (pl.col("day") == rows["day"][-3])
    before, after = (
        run.predict(rows.with_columns(pl.when(chosen).then(pl.lit(value)).otherwise(column).alias(column)))
        for value in values
    )
    change = (after["units"] - before["units"]).to_list()
    assert change.pop(4) == pytest.approx(effect, rel=0.4)
    assert change == [0] * 5


@pytest.mark.parametrize(
    ("kept", "lacks"), [(0, "6 such steps"), (4, '2 such steps, the first of them for "west"')]
)
def test_a_missing_future_is_refused_with_what_to_give(run, rows, kept, lacks, cli, tmp_path):
    rows.head(2 * DAYS + kept).write_csv(tmp_path / "short.csv")
    outcome = cli("predict", run.path, tmp_path / "short.csv")
    assert outcome.status == 2
    assert all(words in outcome.err for words in ("short.csv", "price", lacks, "goes on for 3 rows"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.filter(pl.int_range(pl.len()) != pl.len() - 2),
        lambda rows: rows.with_columns(rows["price"].scatter(2 * DAYS, None)),
        lambda rows: rows.filter((pl.col("shop") == "east") | (pl.int_range(pl.len()) < DAYS)),
    ],
    ids=["too few rows", "an empty cell", "discontinued"],
)
def test_a_series_without_its_future_is_left_out_by_name(run, rows, spoil):
    with pytest.warns(UserWarning, match='left out 1 series \\("west"\\) for lack of "price"'):
        forecast = run.predict(spoil(rows.clone()))
    assert_frame_equal(forecast, run.predict(rows).filter(shop="east"))


def test_a_shorter_horizon_needs_known_inputs_for_only_its_steps(run, rows):
    assert_frame_equal(run.predict(rows.head(-4), horizon=1), run.predict(rows)[::HORIZON])


def test_check_shows_which_columns_are_known(run, cli):
    columns = json.loads(cli("check", run.path / "recipe.yaml", "--json").out)["columns"]
    assert [column["name"] for column in columns if column["role"] == "known"] == ["price", "event"]


def test_the_calendar_foretells_an_hour_that_the_window_cannot(train, tmp_path):
    start = datetime(2024, 3, 20)  # the clocks change in the training rows
    times = pl.datetime_range(start, datetime(2024, 4, 20, 7), "1h", time_zone="Europe/Berlin", eager=True)
    load = 10 * (times.dt.hour() == 9).to_numpy() + np.random.default_rng(0).normal(0, 0.1, len(times))
    pl.DataFrame({"at": times, "load": load}).write_parquet(tmp_path / "load.parquet")
    data = {"train": tmp_path / "load.parquet", "window": 2, "horizon": 3}
    keys = {"adapter": {"scaling": "standard", "calendar": ["day"]}, "head": {"loss": "squared"}}
    forecast = train({"task": "forecasting", "data": data, **keys, **SMALL}, tmp_path / "run").predict()
    assert forecast["at"].dt.hour().to_list() == [8, 9, 10]
    np.testing.assert_allclose(forecast["load"], [0, 10, 0], atol=3)
