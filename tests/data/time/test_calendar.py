from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from seqkit.data.time.calendar import WIDTHS, calendar_cycles, calendar_features


@pytest.mark.parametrize(
    ("end", "every", "cycles"),
    [
        (datetime(2020, 1, 1), "1h", []),
        (datetime(2020, 1, 4), "1h", []),
        (datetime(2020, 1, 15), "1h", ["day"]),
        (datetime(2020, 3, 1), "1h", ["day", "week"]),
        (date(2020, 6, 1), "1d", ["week"]),
        (date(2023, 1, 1), "1d", ["week", "year"]),
        (date(2023, 1, 1), "1mo", ["year"]),
        (date(2050, 1, 1), "1y", []),
    ],
)
def test_a_cycle_counts_if_the_times_step_through_it_and_go_round_often(end, every, cycles):
    between = pl.datetime_range if isinstance(end, datetime) else pl.date_range
    times = between(type(end)(2020, 1, 1), end, every, eager=True)
    assert calendar_cycles(times) == cycles
    assert calendar_features(times, cycles).shape == (len(times), sum(WIDTHS[cycle] for cycle in cycles))


def test_the_hour_is_two_harmonics_of_the_day():
    times = pl.Series([datetime(2024, 1, 1, 0), datetime(2024, 1, 1, 6), datetime(2024, 5, 9, 12)])
    expected = [[0, 0, 1, 1], [1, 0, 0, -1], [0, 0, -1, 1]]
    np.testing.assert_allclose(calendar_features(times, ["day"]), expected, atol=1e-6)


def test_a_date_has_its_weekday_and_its_place_in_the_year():
    features = calendar_features(pl.Series([date(2024, 1, 1), date(2023, 7, 2)]), ["week", "year"])
    assert features[:, :7].tolist() == np.eye(7)[[0, 6]].tolist()
    np.testing.assert_allclose(features[:, 7:], [[0, 0, 1, 1], [0, 0, -1, 1]], atol=0.04)


def test_zoned_times_go_by_the_wall_clock_in_winter_and_summer():
    wall = pl.Series([datetime(2024, 1, 1, 0, 30), datetime(2024, 7, 1, 0, 30)])
    zoned, cycles = wall.dt.replace_time_zone("Europe/Berlin"), ["day", "week", "year"]
    np.testing.assert_array_equal(calendar_features(zoned, cycles), calendar_features(wall, cycles))
