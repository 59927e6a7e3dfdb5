"""Future times follow business days, opening hours and local clocks. Expected times come from pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from seqkit.data.time.frequency import Spacing
from seqkit.data.time.infer_frequency import infer_frequency
from seqkit.runs.migrations import migrate

STORED = Path(__file__).parents[2] / "stored/format-1/forecasting/run"
NINE_TO_FIVE = [f"{hour}:00" for hour in range(9, 17)]


def schedule(hours_by_day, weeks=10, start="2024-01-01", zone=None):
    days = pd.date_range(start, periods=7 * weeks)
    stamps = [f"{day:%F} {hour}" for day in days for hour in hours_by_day.get(day.weekday(), [])]
    times = pl.Series("time", stamps).str.to_datetime("%F %H:%M")
    return times.dt.replace_time_zone(zone) if zone else times


def on(days, hours=("0:00",)):
    return dict.fromkeys(days, hours)


def inferred(times, sparse=False):
    spacing = infer_frequency(times.sort(), np.arange(len(times)) == 0, sparse)
    return Spacing.model_validate_json(spacing.model_dump_json())


def continued(spacing, times, count):
    return spacing.shift(times[[-1] * count], np.arange(1, count + 1))


PATTERNS = [
    (on(range(5)), "weekdays", [5]),
    (on(range(6)), "Monday to Saturday", [6]),
    (on([6, 0, 1, 2, 3]), "Sunday to Thursday", [5]),
    (on([0, 2, 4]), "Mondays, Wednesdays, Fridays", [3]),
    (on(range(7), NINE_TO_FIVE), "hourly in opening hours, every day", [8, 56]),
    (on(range(6), NINE_TO_FIVE), "hourly in opening hours, Monday to Saturday", [8, 48]),
    (on(range(5), NINE_TO_FIVE) | on([5], NINE_TO_FIVE[:3]), "hourly in opening hours", [8, 43]),
    (on(range(5), NINE_TO_FIVE) | on([3], [*NINE_TO_FIVE, "17:00"]), "hourly in opening hours", [8, 41]),
    (on(range(5), ["9:30", "10:30", "11:30", "13:00", "14:00"]), "opening hours, weekdays", [5, 25]),
    (on(range(7), ["0:00", "1:00", "22:00", "23:00"]), "hourly in opening hours", [4, 28]),
    (on(range(5), [f"{hour}:00" for hour in range(24)]), "hourly in opening hours, weekdays", [24, 120]),
]


@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize(("hours", "words", "seasons"), PATTERNS)
def test_future_times_follow_the_week(hours, words, seasons, untidy):
    past, future = schedule(hours, 20), schedule(hours, 2, "2024-05-20")
    if untidy:
        kept = (np.random.default_rng(0).random(len(past)) > 0.05) & (past.dt.ordinal_day() != 45).to_numpy()
        stray = schedule(on([5], ["0:00" if len(seasons) == 1 else "20:17"]), 1, "2024-03-04")
        past = pl.concat([past.filter(kept), stray, past[-1:]]).unique().sort()
    spacing = inferred(past)
    assert words in spacing.describe()
    assert spacing.seasons() == seasons
    assert continued(spacing, past, len(future)).equals(future)


def test_a_stray_last_row_is_followed_by_the_next_open_day():
    past = pl.concat([schedule(on(range(5))), schedule(on([5]), 1, "2024-03-04")])
    assert continued(inferred(past), past, 5).equals(schedule(on(range(5)), 1, "2024-03-11"))


def test_a_stray_saturday_in_four_weeks_leaves_weekdays():
    past = pl.concat([schedule(on(range(5)), 4), schedule(on([5]), 1, "2024-01-08")])
    assert inferred(past).describe() == "weekdays"


@pytest.mark.parametrize(("before", "now", "weeks"), [(5, 6, 5), (6, 5, 14)])
def test_a_change_of_opening_days_is_followed(before, now, weeks):
    past = pl.concat([schedule(on(range(before)), 52, "2023-01-02"), schedule(on(range(now)), weeks)])
    assert inferred(past).seasons() == [now]


@pytest.mark.parametrize("weeks", [2, 4, 30])
@pytest.mark.parametrize("share", [0.15, 0.7, 0.95])
@pytest.mark.parametrize("hours", [["0:00"], [f"{hour}:00" for hour in range(24)]], ids=["daily", "hourly"])
def test_rows_absent_by_chance_close_no_slot(hours, share, weeks):
    full = schedule(on(range(7), hours), weeks)
    samples = (full.filter(np.random.default_rng(seed).random(len(full)) < share) for seed in range(20))
    patterns = [inferred(times, sparse=True).describe() for times in samples if len(times)]
    assert sum("opening" in words or " to " in words or "days," in words for words in patterns) <= 1


@pytest.mark.parametrize("stamped", ["local", "UTC", "plain UTC"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize("days", [range(7), range(5), [0]], ids=["daily", "weekdays", "weekly"])
def test_local_midnights_go_on_across_summer_time(days, zone, stamped):
    times = schedule(on(days), 70, zone=zone)
    if stamped != "local":
        times = times.dt.convert_time_zone("UTC")
    times = times.dt.replace_time_zone(None) if stamped == "plain UTC" else times
    past, future = times[: len(times) // 2], times[len(times) // 2 :]
    assert inferred(past).even
    assert continued(inferred(past), past, len(future)).equals(future, check_dtypes=True)


@pytest.mark.parametrize(
    "hours", [on(range(5), NINE_TO_FIVE), on(range(7), ["0:00", "6:00", "12:00", "18:00"])]
)
def test_local_hours_in_utc_go_on_across_summer_time(hours):
    times = schedule(hours, 50, zone="America/New_York").dt.convert_time_zone("UTC")
    assert continued(inferred(times[:800]), times[:800], len(times) - 800).equals(times[800:])


def test_a_stored_spacing_of_weekdays_still_skips_weekends():
    files = {path.name: path.read_bytes() for path in STORED.iterdir()}
    manifest = json.loads(files["run.json"])
    schema = manifest["fitted"]["schema"]
    schema["spacing"] = {"even": True, "unit": "weekday", "size": 1}
    migrate(manifest, files)
    spacing, past = Spacing(**schema["spacing"]), schedule(on(range(5)))
    assert continued(spacing, past[:10], 40).equals(past[10:])
