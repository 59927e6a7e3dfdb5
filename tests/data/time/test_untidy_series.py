"""Series as people export them: the rows that are read, and the times that are forecast."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from seqkit.autodetect.guess import Hints
from seqkit.autodetect.task import guess
from seqkit.data.dataset import load_dataset, read_rows
from seqkit.data.fingerprints import hash_float64_columns
from seqkit.data.time.horizon import Horizon
from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.notes import collect_notes
from seqkit.recipe.keys import Data
from seqkit.tasks.bounds import Bounds
from seqkit.tasks.forecasting.task import Forecasting

DAYS = [date(2024, 1, 1) + timedelta(days=at) for at in range(366)]
NOISE = np.random.default_rng(0).normal(20, 2, 1000).round(1)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(columns, name="a.csv", separator=","):
    pl.DataFrame(columns).write_csv(name, separator=separator)
    return name


def loaded(train, **keys):
    return load_dataset(Data(train=train, **keys), Forecasting.task_layout)


def next_times(dataset, count=1):
    ends = np.flatnonzero(dataset.rows.last)
    return Horizon.after(dataset.rows, dataset.schema, ends, count).frame["time"].to_list()


@pytest.mark.parametrize(("earliest", "latest"), [(0, 4), (-3, 3), (0, 50)])
def test_opening_hours_are_found_under_stamps_that_are_seconds_off(earliest, latest):
    hours = [datetime(2024, d.month, d.day, h) for d in DAYS[:69] if d.weekday() < 6 for h in range(9, 17)]
    errors = np.random.default_rng(0).integers(earliest, latest + 1, len(hours)).tolist()
    times = [hour + timedelta(seconds=error) for hour, error in zip(hours, errors, strict=True)]
    dataset = loaded(written({"time": times, "y": NOISE[: len(times)]}))
    assert dataset.rows.frame["time"].to_list() == times
    assert next_times(dataset, 8) == [datetime(2024, 3, 11, hour) for hour in range(9, 17)]


def test_a_zone_that_is_guessed_from_utc_times_is_named():
    times = [datetime(2024, d.month, d.day, tzinfo=ZoneInfo("Europe/Berlin")).astimezone(UTC) for d in DAYS]
    with collect_notes() as notes:
        loaded(written({"time": times, "y": NOISE[:366]}))
    assert any("Europe/Berlin" in one and "data.timezone" in one for one in notes)


@pytest.mark.parametrize("empty", [0, 2])
def test_a_forecast_begins_after_sentinels_at_the_end(empty):
    values = [*NOISE[:97], -999.0, -999.0, -999.0, *[None] * empty]
    dataset = loaded(written({"time": DAYS[: len(values)], "y": values}))
    assert next_times(dataset, 2) == DAYS[100:102]


@pytest.mark.parametrize(("unit", "bounds"), [("%", {0: (None, 100)}), ("", {})])
def test_a_percentage_is_known_by_its_cells(unit, bounds):
    dataset = loaded(written({"time": DAYS, "y": [f"{value + 60:.1f}{unit}" for value in NOISE[:366]]}))
    training = dataset.rows.training
    assert Bounds.fit(training.frame.select("y").to_numpy(), training, dataset.schema, [0]).shared == bounds


@pytest.mark.parametrize(("apart", "series"), [(100, 1), (0, 3)])
def test_files_with_unix_times_are_one_series_if_they_follow_each_other(apart, series):
    times = 1_700_000_000 + 3600 * np.arange(100)
    files = [written({"time": times + 3600 * apart * at, "y": NOISE[:100]}, f"{at}.csv") for at in range(3)]
    assert len(loaded(files).rows.lengths) == series


@pytest.mark.parametrize("columns", [{"time": DAYS, "stand": 0}, {"bytes_total": 0}])
def test_a_meter_that_advances_evenly_is_no_clock(columns):
    meter = list(columns)[-1]
    dataset = loaded(written(columns | {meter: 2 * 10**9 + 10 * np.arange(366), "y": NOISE[:366]}))
    assert list(dataset.schema.targets) == [meter, "y"]


GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
SPANISH = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: f"{day.day}. {GERMAN.split()[day.month - 1]} {day.year}",
        lambda day: f"{day.day} de {SPANISH.split()[day.month - 1]} de {day.year}",
        lambda day: f"{day.year}年{day.month}月{day.day}日",
        lambda day: f"{day:%d/%b/%Y}:10:00:00 +0000",
    ],
)
def test_dates_in_other_spellings_order_the_rows(spell):
    dataset = loaded(written({"time": list(map(spell, DAYS))[::-1], "y": NOISE[:366][::-1]}))
    assert dataset.rows.frame["y"].to_list() == NOISE[:366].tolist()
    assert f"{next_times(dataset)[0]:%F}" == "2025-01-01"


def test_unreadable_dates_are_refused_only_if_they_run_backward():
    seasons = [f"winter {year}" for year in range(1950, 2020)]
    assert len(loaded(written({"season": seasons, "y": NOISE[:70]})).rows) == 70
    with pytest.raises(UserError, match="newest first"):
        loaded(written({"season": seasons[::-1], "y": NOISE[:70]}))


def test_a_missing_word_does_not_change_how_numbers_are_read():
    lone = written({"y": [f"{value}".replace(".", ",") for value in NOISE[:99]]}, separator=";")
    schema = loaded(lone, decimal=",", missing=["***"]).schema
    later = written({"y": ["2.800", "***", "3.100"]}, "b.csv")
    assert read_rows(later, schema, False).frame["y"].to_list() == [2800, None, 3100]
    with pytest.raises(UserError, match=r"data\.decimal"):
        loaded(written({"time": DAYS[:3], "y": ["2.800", "***", "3.100"]}, separator=";"), missing=["***"])


@pytest.mark.parametrize("spell", [lambda at: f"w{at}", lambda at: f"{2020 + at // 12}-{at % 12 + 1:02}"])
def test_a_gap_among_further_periods_of_a_wide_table_is_refused(spell):
    def wide(steps):
        return written({"id": ["a", "b"]} | {spell(at): NOISE[at : at + 2] for at in steps})

    schema = loaded(wide(range(40)), layout="wide").schema
    assert len(read_rows(wide(range(43)), schema, False)) == 86
    with pytest.raises(UserError, match=f'"{spell(40)}" and "{spell(42)}"'):
        read_rows(wide([*range(41), 42]), schema, False)


def test_a_small_edit_on_a_level_of_billions_changes_the_fingerprint():
    meter = 2e9 + NOISE.cumsum()
    edited = meter + (np.arange(len(meter)) == 5)
    before, after = (
        hash_float64_columns(pl.DataFrame({"meter": one, "y": NOISE})) for one in (meter, edited)
    )
    assert list(before) == ["meter"]
    assert before != after


@pytest.mark.parametrize(
    ("days", "following"),
    [
        ((1, 15), ["01-01", "01-15", "02-01", "02-15"]),
        ((15, 31), ["01-15", "01-31", "02-15", "02-29"]),
        ((15, 30), ["01-15", "01-30", "02-15", "02-29"]),
        ((1, 11, 21), ["01-01", "01-11", "01-21", "02-01"]),
    ],
)
def test_rows_on_fixed_days_of_each_month_go_on_so(days, following):
    months = [(year, month) for year in range(2020, 2024) for month in range(1, 13)]
    times = [date(*month, min(day, monthrange(*month)[1])) for month in months for day in days]
    dataset = loaded(written({"time": times[:9] + times[10:], "y": NOISE[: len(times) - 1]}))
    assert dataset.rows.frame["time"].to_list() == times
    assert [f"{time:%m-%d}" for time in next_times(dataset, 4)] == following
    assert dataset.schema.spacing.seasons()[-1] == 12 * len(days)


@pytest.mark.parametrize("spell", [lambda at: f"w{at}", lambda at: f"{2020 + at // 12}-{at % 12 + 1:02}"])
def test_a_gap_in_a_wide_training_table_is_refused(spell):
    steps = {spell(at): NOISE[at : at + 2] for at in range(40) if at != 9}
    with pytest.raises(UserError, match=f'"{spell(8)}" and "{spell(10)}"'):
        loaded(written({"id": ["a", "b"]} | steps), layout="wide")


@pytest.mark.parametrize(
    "names",
    [
        [str(day) for day in DAYS[:90] if day.weekday() < 5 and day != date(2024, 2, 19)],
        [f"w{year}{week:02}" for year in (2021, 2022) for week in range(1, 53)],
        [f"t{hour:02}{minute}0" for hour in range(24) for minute in range(6)],
    ],
)
def test_holidays_and_carries_are_no_gaps_in_a_wide_table(names):
    file = written({"id": ["a", "b"]} | dict.fromkeys(names, NOISE[:2]))
    assert len(loaded(file, layout="wide").rows) == 2 * len(names)


def test_a_second_date_column_gets_one_note():
    with collect_notes() as notes:
        loaded(written({"date": DAYS[:300], "loaded": DAYS[2:302], "y": NOISE[:300]}))
    assert sum('"loaded"' in one for one in notes) == 1


@pytest.mark.parametrize(("name", "task"), [("label", "classification"), ("y", "forecasting")])
def test_numbered_classes_are_not_guessed_to_be_forecast(name, task):
    file = written({"time": DAYS, "x": NOISE[:366], name: np.arange(366) // 20 % 3})
    assert guess(read(file, ReadOptions()), Hints(target=name)).task.name == task
