"""Which columns are the time, for a recipe and for `init` alike."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import yaml

from seqkit.errors import UserError
from seqkit.formats.table import Table
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.init import init
from seqkit.workflows.train.prepare import prepare

COUNT = 240
NOISE = np.random.default_rng(0).normal(size=COUNT).round(3)
ROW = np.arange(COUNT)
UNIX = 1_704_067_200 + 3600 * ROW
HOURS = pl.Series([datetime(2024, 1, 1) + timedelta(hours=int(n)) for n in ROW])
DAYS = pl.Series([date(2023, 10, 1) + timedelta(int(n)) for n in ROW])
WEEKS = pl.Series([date(2020, 1, 6) + timedelta(weeks=int(n)) for n in ROW])
TOTAL = np.random.default_rng(1).integers(5, 15, COUNT).cumsum()
LABELS = ["sit"] * 20 + ["run"] * 20

TIMES = {
    "seconds": ({"timestamp": UNIX}, "hourly"),
    "milliseconds": ({"ts": UNIX * 1000}, "hourly"),
    "microseconds": ({"createdAt": UNIX * 10**6}, "hourly"),
    "nanoseconds": ({"Time (ns)": UNIX * 10**9}, "hourly"),
    "floats": ({"epoch": UNIX + 0.25}, "hourly"),
    "any name": ({"wann": UNIX}, "hourly"),
    "counter": ({"step": ROW * 5}, "steps of 5"),
    "stopwatch": ({"elapsed_s": ROW / 4}, "steps of 0.25"),
    "digits": ({"day_key": DAYS.dt.to_string("%Y%m%d")}, "daily"),
    "weekday": ({"on": DAYS.dt.to_string("%a, %-d %b %Y")}, "daily"),
    "long weekday": ({"on": DAYS.dt.to_string("%A, %B %-d, %Y")}, "daily"),
    "weekday last": ({"on": DAYS.dt.to_string("%Y-%m-%d (%a)")}, "daily"),
    "mail": ({"on": HOURS.dt.to_string("%a, %d %b %Y %H:%M:%S GMT")}, "hourly"),
    "ctime": ({"on": HOURS.dt.to_string("%a %b %e %H:%M:%S %Y")}, "hourly"),
    "date and time": ({"Tag": HOURS.dt.date(), "Uhr": HOURS.dt.to_string("%H:%M")}, "hourly"),
    "date and hour": ({"dteday": HOURS.dt.date(), "hr": HOURS.dt.hour()}, "hourly"),
    "date and hours": ({"date": HOURS.dt.date(), "time": HOURS.dt.hour() + 0.5}, "hourly"),
    "hhmm": ({"date": HOURS.dt.date(), "time": ROW % 24 * 100 + 30}, "hourly"),
    "hhmmss": ({"DATE": HOURS.dt.to_string("%Y%m%d"), "TIME": HOURS.dt.to_string("%H%M%S")}, "hourly"),
    "dots": ({"Date": HOURS.dt.date(), "Time": HOURS.dt.to_string("%H.%M.%S")}, "hourly"),
    "four parts": (
        {"YEAR": HOURS.dt.year(), "MO": HOURS.dt.month(), "DY": HOURS.dt.day(), "HR": HOURS.dt.hour()},
        "hourly",
    ),
    "day of year": ({"YEAR": DAYS.dt.year(), "DOY": DAYS.dt.ordinal_day()}, "daily"),
    "day to 366": ({"year": DAYS.dt.year(), "day": DAYS.dt.ordinal_day()}, "daily"),
    "week": ({"year": WEEKS.dt.iso_year(), "week": WEEKS.dt.week()}, "weekly"),
    "month": ({"year": 2000 + ROW // 12, "month": ROW % 12 + 1}, "monthly"),
}


@pytest.fixture
def guessed(tmp_path):
    def keys(columns, target=None):
        pl.DataFrame(columns).write_csv(tmp_path / "a.csv")
        return yaml.safe_load(init(tmp_path / "a.csv", None, target, None, None).text)["data"]

    return keys


@pytest.mark.parametrize("order", [ROW, ROW[::-1], NOISE.argsort()], ids=["oldest", "newest", "shuffled"])
@pytest.mark.parametrize(("time", "spacing"), TIMES.values(), ids=TIMES)
def test_a_recipe_finds_the_time_and_sorts_by_it(prepared, time, spacing, order):
    run = prepared("forecasting", pl.DataFrame(time | {"y": NOISE})[order].to_dict())
    assert (run.recipe.data.time, run.recipe.data.target, run.recipe.data.inputs) == (list(time), ["y"], [])
    assert run.task.schema.spacing.describe() == spacing
    assert run.rows.frame["y"].to_numpy() == pytest.approx(NOISE, abs=1e-6)


@pytest.mark.parametrize("kind", ["milliseconds", "counter", "weekday", "date and hour", "day of year"])
def test_init_finds_the_same_time_in_several_series(guessed, kind):
    time, _ = TIMES[kind]
    one = pl.DataFrame(time | {"y": NOISE})
    keys = guessed(pl.concat(one.with_columns(shop=pl.lit(shop)) for shop in "ab").reverse())
    assert (keys["id"], np.ravel(keys["time"]).tolist(), keys["target"]) == ("shop", list(time), "y")


def test_init_does_not_take_times_of_day_for_text_to_read(guessed):
    keys = guessed({"date": "2024-01-01", "time": [f"09:{n // 60:02}:{n % 60:02}" for n in ROW], "y": NOISE})
    assert (keys["time"], keys["target"]) == (["date", "time"], "y")


def test_a_counter_within_which_the_time_starts_again_is_the_id(guessed):
    keys = guessed({"cycle": ROW // 60, "time": ROW % 60 * 10, "y": NOISE})
    assert (keys["id"], keys["time"], keys["target"]) == ("cycle", "time", "y")


def test_a_few_repeats_do_not_make_the_time_an_input(prepared):
    stamps = 1_700_000_000_000 + 20 * (ROW - (ROW % 50 == 7))
    run = prepared("classification", {"timestamp": stamps, "x": NOISE, "y": LABELS * 6}, target="y", window=4)
    assert (run.recipe.data.time, run.recipe.data.inputs) == (["timestamp"], ["x"])


def test_rows_with_one_time_are_reversed_with_a_newest_first_file(prepared):
    rows = pl.DataFrame({"ts": 1_700_000_000 + ROW // 4, "x": NOISE, "y": LABELS * 6}).reverse()
    run = prepared("classification", rows.to_dict(), target="y", window=4)
    assert run.rows.frame["x"].to_numpy() == pytest.approx(NOISE, abs=1e-6)


def test_a_clock_that_starts_again_is_no_input_and_does_not_shuffle_the_recordings(prepared):
    rows = {"time_ms": ROW % 60 * 10 + ROW // 60, "x": NOISE, "y": LABELS * 6}
    run = prepared("classification", rows, target="y", window=4)
    assert (run.recipe.data.time, run.recipe.data.inputs) == ([], ["x"])


@pytest.mark.parametrize(
    "clock",
    [
        {"seconds_elapsed": ROW * 3600.0 + 0.03},
        {"received": UNIX * 1000 + 7},
        {"offset": ROW * 3600 + 3},
        {"year": HOURS.dt.year()},
        {"end": HOURS + timedelta(hours=1)},
        {"day": HOURS.dt.date()},
        {"local time": HOURS.dt.to_string("%H:%M")},
    ],
    ids=lambda clock: next(iter(clock)),
)
def test_a_second_clock_is_neither_a_target_nor_an_input(prepared, guessed, clock):
    rows = {"time": HOURS, **clock, "y": NOISE}
    for keys in ({}, {"time": "time"}):
        data = prepared("forecasting", rows, **keys).recipe.data
        assert (data.time, data.target, data.inputs) == (["time"], ["y"], [])
    keys = guessed(rows)
    assert (keys["time"], keys["target"]) == ("time", "y")


def test_a_clock_that_the_recipe_names_is_read(prepared):
    rows = {"time": HOURS, "elapsed": ROW * 60.0, "y": NOISE}
    assert prepared("forecasting", rows, inputs="elapsed").recipe.data.inputs == ["elapsed"]


def test_the_month_beside_a_date_is_an_input_and_no_target(prepared):
    data = prepared("forecasting", {"date": DAYS, "month": DAYS.dt.month(), "y": NOISE}).recipe.data
    assert (data.time, data.target, data.inputs) == (["date"], ["y"], ["month"])


@pytest.mark.parametrize("time", [{}, {"date": DAYS}], ids=["alone", "dated"])
@pytest.mark.parametrize(
    "column",
    [
        {"meter": TOTAL},
        {"steps": TOTAL},
        {"step": TOTAL},
        {"engine_hours": TOTAL},
        {"total_time": TOTAL},
        {"T": 90 * np.exp(-ROW / 50)},
        {"days_to_failure": ROW[::-1] + 5},
        {"time": 60 + NOISE},
        {"hours": TOTAL % 9},
        {"bytes_per_second": 1e9 + 1e8 * NOISE},
        {"count": ROW + 5},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_measurement_is_no_clock(prepared, time, column):
    data = prepared("forecasting", time | column | {"y": NOISE}).recipe.data
    assert (data.time, data.target) == (list(time), [*column, "y"])


def test_a_meter_in_the_range_of_unix_times_is_a_measurement_beside_dates_and_unclear_alone(prepared):
    rows = {"reading": 1_700_000_000 + TOTAL, "y": NOISE}
    assert prepared("forecasting", rows | {"date": DAYS}).recipe.data.target == ["reading", "y"]
    with pytest.raises(UserError, match="a Unix time or a running total"):
        prepared("forecasting", rows)
    assert prepared("forecasting", rows, target="reading").recipe.data.time == []


def test_rows_are_not_averaged_over_a_clock_that_is_not_understood(prepared, guessed):
    rows = {"date": HOURS.dt.date(), "time": ROW % 24 * 60, "y": NOISE}
    with pytest.raises(UserError, match='"time" is not read as part of them'):
        guessed(rows)
    with pytest.raises(UserError, match='"time" is not read as part of them'):
        prepared("forecasting", rows)


def test_a_lone_later_row_keeps_the_digits_of_its_time_of_day(prepared):
    time = prepared("forecasting", TIMES["hhmm"][0] | {"y": NOISE}).task.schema.time
    row = Table(pl.DataFrame({"date": ["2024-02-01"], "time": [15]}), "later.csv")
    assert time.parse(row).to_list() == [datetime(2024, 2, 1, 0, 15)]


def test_the_time_of_sunrise_is_no_part_of_the_time(prepared):
    rows = {"date": DAYS, "sunrise": [f"06:{n % 60:02}" for n in TOTAL], "y": NOISE}
    assert prepared("forecasting", rows).recipe.data.time == ["date"]


def test_of_two_dates_the_one_that_orders_the_file_is_the_time(prepared):
    rows = {"shipped": DAYS.shuffle(1), "ordered": DAYS, "y": NOISE}
    assert prepared("forecasting", rows).recipe.data.time == ["ordered"]
    with pytest.raises(UserError, match='has dates in "shipped", "ordered"'):
        prepared("forecasting", rows | {"ordered": DAYS.shuffle(2)})


@pytest.mark.parametrize("kind", ["seconds", "milliseconds", "microseconds", "nanoseconds", "floats"])
def test_unix_times_have_seasons_and_are_written_back_as_numbers(prepared, kind):
    [(name, numbers)] = TIMES[kind][0].items()
    run = prepared("forecasting", {name: numbers, "y": NOISE})
    assert run.task.schema.spacing.seasons() == [24, 168]
    assert run.rows.frame[name][0].replace(microsecond=0) == datetime(2024, 1, 1, tzinfo=UTC)
    assert run.task.schema.as_written(run.rows.frame)[name].equals(pl.Series(numbers), check_dtypes=True)


def test_a_target_file_is_matched_by_the_inferred_time(prepared, tmp_path):
    rows = pl.DataFrame({"unit": ROW // 40, "ts": UNIX, "x": NOISE, "y": TOTAL})
    rows.drop("y").write_csv(tmp_path / "x.csv")
    rows.drop("x").reverse().write_csv(tmp_path / "y.csv")
    (tmp_path / "r.yaml").write_text(
        "task: regression\ndata: {train: {inputs: x.csv, target: y.csv}, id: unit}"
    )
    recipe = load_recipe(tmp_path / "r.yaml", ["data.window=3"]).recipe
    assert prepare(recipe).rows.frame["y"].to_list() == TOTAL.tolist()


def test_the_time_is_found_among_more_ids_than_are_sampled(prepared, monkeypatch):
    monkeypatch.setattr("seqkit.data.time.infer_time.SAMPLE", 20)
    rows = {"unit": ROW % 24, "ts": UNIX[ROW // 24], "y": NOISE}
    assert prepared("forecasting", rows, id="unit").recipe.data.time == ["ts"]
