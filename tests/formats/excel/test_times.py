from datetime import datetime, timedelta

import pytest
from xlsxwriter import Workbook

from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.notes import collect_notes

NEW_YEAR = 45_292  # 2024-01-01, as Excel counts days


@pytest.fixture
def cells(tmp_path):
    def save_and_read(days, number_format, **options):
        with Workbook(tmp_path / "a.xlsx", options) as book:
            sheet = book.add_worksheet()
            sheet.write_column(1, 1, ["n", *range(len(days))])
            sheet.write(1, 3, "cell")
            sheet.write_column(2, 3, days, book.add_format({"num_format": number_format}))
        with collect_notes():
            return read(tmp_path / "a.xlsx", ReadOptions()).frame["cell"].to_list()

    return save_and_read


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_of_day_have_no_date(cells, date_1904):
    assert cells([0, 0.5, 1.25], "h:mm", date_1904=date_1904) == ["00:00:00", "12:00:00", "06:00:00"]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("days", "hours"), [([0, 0.0625, 0.5], [0, 1.5, 12]), ([2, None, 500], [48, None, 12_000])]
)
def test_durations_are_hours(cells, days, hours, date_1904):
    assert cells(days, "[h]:mm", date_1904=date_1904) == hours


def test_early_dates_stay_dates(cells):
    assert cells([1, 2, 100], "yyyy-mm-dd") == ["1900-01-01", "1900-01-02", "1900-04-09"]


def test_times_that_drifted_as_they_were_filled_down_are_on_the_hour(cells):
    days = [NEW_YEAR + hour / 24 + (hour - 20) * 1e-8 for hour in range(100)]
    expected = [str(datetime(2024, 1, 1) + timedelta(hours=hour)) for hour in range(100)]
    assert cells(days, "yyyy-mm-dd hh:mm") == expected


def test_real_milliseconds_are_kept(cells):
    days = [NEW_YEAR + step * 0.01 / 86_400 for step in range(1, 4)]
    assert cells(days, "yyyy-mm-dd hh:mm:ss.000") == [f"2024-01-01 00:00:00.0{n}0" for n in (1, 2, 3)]
