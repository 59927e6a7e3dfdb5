from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.data.time.frequency import Spacing
from seqkit.data.time.infer_frequency import infer_frequency


def calendar(frequency, start="2021-01-01", periods=60, zone=None):
    """Times by pandas's calendar, which is independent of ours."""
    index = pd.date_range(start, periods=periods, freq=frequency, tz=zone, unit="us")
    if zone is None:
        return pl.Series("when", index.to_numpy())
    utc = pl.Series("when", index.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
    return utc.dt.convert_time_zone(zone)


def starts(*series):
    return np.concatenate([np.arange(len(times)) == 0 for times in series])


def spacing_of(*series):
    inferred = infer_frequency(pl.concat(series), starts(*series))
    return Spacing.model_validate_json(inferred.model_dump_json())


def on_day(day):
    return pl.Series([(pd.Timestamp(2023, 1, day) + pd.DateOffset(months=n)).date() for n in range(60)])


EVEN = [
    (calendar("250ms"), "every 250 milliseconds", [345_600, 2_419_200]),
    (calendar("30min"), "every 30 minutes", [48, 336]),
    (calendar("h"), "hourly", [24, 168]),
    (calendar("h", "2021-10-30", zone="Europe/Berlin"), "hourly", [24, 168]),
    (calendar("6h", "2021-03-25").dt.replace_time_zone("Europe/Berlin"), "every 6 hours", [4, 28]),
    (calendar("D").dt.date(), "daily", [7, 365]),
    (calendar("D", "2021-03-01 09:00", zone="America/New_York"), "daily", [7, 365]),
    (calendar("B", "1969-12-01").dt.date(), "weekdays", [5]),
    (calendar("B", "2021-03-01 16:00", zone="America/New_York"), "weekdays", [5]),
    (calendar("W-FRI").dt.date(), "weekly", [52]),
    (calendar("2W"), "every 2 weeks", [26]),
    (calendar("MS").dt.date(), "monthly", [12]),
    (calendar("ME", zone="Europe/London"), "monthly", [12]),
    *[(on_day(day), "monthly", [12]) for day in (15, 28, 29, 30)],
    (calendar("BME").dt.date(), "monthly, on the last weekday", [12]),
    (calendar("BMS").dt.date(), "monthly, on the first weekday", [12]),
    (calendar("QE").dt.date(), "quarterly", [4]),
    (calendar("YS", "1940").dt.date(), "yearly", []),
    (pl.Series(range(-7, 293, 5)), "steps of 5", []),
    (pl.Series([n / 10 for n in range(60)]), "steps of 0.1", []),
]
each_calendar = pytest.mark.parametrize(("times", "words", "seasons"), EVEN, ids=[row[1] for row in EVEN])


@each_calendar
def test_spacing_is_recognised_despite_gaps_and_repeats(times, words, seasons):
    rows = np.array([0, 1, 2, 2, 3, 6, 7, *range(9, 60)])
    spacing = spacing_of(times[rows])
    assert (spacing.even, spacing.describe(), spacing.seasons()) == (True, words, seasons)
    assert np.array_equal(np.diff(spacing.ticks(times[rows])), np.diff(rows))
    assert np.allclose(spacing.elapsed(times[rows], starts(rows))[1:], np.diff(rows))


@each_calendar
def test_future_times_follow_the_calendar(times, words, seasons):
    spacing = spacing_of(times[:40])
    for row in range(40):
        future = spacing.shift(times[[row] * 20], np.arange(20))
        assert future.equals(times[row : row + 20], check_dtypes=True, check_names=True)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(EVEN), st.lists(st.integers(-100, 200), min_size=60, max_size=60))
def test_shift_and_ticks_agree(case, steps):
    times, spacing = case[0], spacing_of(case[0])
    moved = spacing.shift(times, np.array(steps))
    assert (spacing.ticks(moved) - spacing.ticks(times)).tolist() == steps


@pytest.mark.parametrize(
    "series",
    [
        (calendar("W-MON"), calendar("W-FRI")),
        (calendar("MS"), calendar("ME")),
        (calendar("QS"), calendar("QS-FEB")),
        (pl.Series(np.arange(60) / 10), pl.Series((np.arange(60) + 0.5) / 10)),
    ],
)
def test_each_series_keeps_its_own_phase(series):
    spacing = spacing_of(*series)
    assert spacing.even
    for times in series:
        assert set(np.diff(spacing.ticks(times))) == {1}
        assert spacing.shift(times[:-1], np.ones(59, int)).equals(times[1:])


def test_rounded_floats_are_even():
    times = pl.Series((np.arange(5000) / 128).round(4))
    assert set(np.diff(spacing_of(times).ticks(times))) == {1}
    assert spacing_of(times).even


def test_an_hour_that_the_clocks_skip_becomes_the_next():
    times = calendar("D", "2021-03-25 02:30", 3, "Europe/Berlin")
    assert spacing_of(times).shift(times[-1:], np.array([1]))[0].isoformat() == "2021-03-28T03:30:00+02:00"


HOURS = calendar("h", periods=240)
SECONDS = pl.Series(np.random.default_rng(0).integers(0, 20, 240) * 10**6).cast(pl.Duration("us"))


@pytest.mark.parametrize(
    "times",
    [
        HOURS + SECONDS,
        pl.concat([HOURS, HOURS[5:6] + timedelta(minutes=30)]).sort(),
        pl.Series(np.random.default_rng(0).exponential(size=100).cumsum()),
        pl.Series([1, 2, 3, 1000]),
    ],
)
def test_data_that_would_need_invented_rows_is_uneven(times):
    assert not spacing_of(times).even
    assert spacing_of(times).seasons() == []


def test_uneven_times_go_on_by_their_typical_gap():
    times = pl.Series([datetime(2024, 1, 1) + timedelta(hours=hours) for hours in (0, 3, 4.5, 7.5, 19.5)])
    spacing = spacing_of(times)
    assert spacing.describe() == "uneven, about 3 hours apart"
    assert spacing.shift(times[-1:], np.array([2]))[0] == datetime(2024, 1, 2, 1, 30)
    elapsed = spacing.elapsed(pl.concat([times, times]), starts(times, times))
    np.testing.assert_array_equal(elapsed, [np.nan, 1, 0.5, 1, 4] * 2)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.dates(date(1, 1, 1), date(4000, 1, 1)), min_size=1)
    | st.lists(st.datetimes(datetime(1, 1, 1), datetime(4000, 1, 1)), min_size=1)
    | st.lists(st.integers(-(10**15), 10**15), min_size=1)
    | st.lists(st.floats(-1e15, 1e15), min_size=1)
)
def test_any_times_have_a_spacing(values):
    times = pl.Series(sorted(values))
    spacing = spacing_of(times)
    assert spacing.describe()
    assert spacing.shift(times, np.ones(len(times), int)).dtype == times.dtype
