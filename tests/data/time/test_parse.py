from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.data.time.parse import TimeFormat, holds_dates
from seqkit.errors import UserError
from seqkit.formats.table import Table
from seqkit.notes import collect_notes


@pytest.fixture(autouse=True)
def notes():
    with collect_notes() as notes:
        yield notes


def table(cells):
    frame = pl.DataFrame(cells if isinstance(cells, dict) else {"when": cells})
    return Table(frame, "sales.csv", line_of=lambda row: row + 2)


def learned(cells, date_format=None):
    inferred = TimeFormat.infer(table(cells), table(cells).frame.columns, date_format)
    return TimeFormat.model_validate_json(inferred.model_dump_json())


def read(cells, date_format=None):
    return learned(cells, date_format).parse(table(cells))


DAY, MONTH, AFTERNOON = date(2024, 1, 31), date(2024, 1, 1), datetime(2024, 1, 31, 15, 4)
SPELLINGS = {
    DAY: [
        *["2024-01-31", "2024/1/31", "31.01.2024", "31/01/2024", "01/31/2024", "1/31/24", " 2024-01-31 "],
        *["31-Jan-2024", "31-JAN-24", "31 January 2024", "Jan 31, 2024", "January 31 2024", "31JAN2024"],
    ],
    MONTH: ["2024-01", "01/2024", "Jan 2024", "January 2024", "Jan-24", "2024M01"],
    date(2024, 4, 1): ["2024Q2", "2024-Q2", "Q2 2024"],
    date(2024, 1, 29): ["2024-W05"],
    date(2024, 9, 3): ["3 Sept 2024"],
    date(1949, 1, 1): ["Jan-49"],
    AFTERNOON: [
        *["2024-01-31T15:04", "2024-01-31 15:04:00", "31.01.2024 15:04", "1/31/24 3:04 PM"],
        *["Jan 31, 2024, 3:04:00pm", "2024-01-31  15:04", "1/31/2024 3:04\u202fPM"],
    ],
    AFTERNOON.replace(microsecond=250_000): ["2024-01-31T15:04:00.25"],
    datetime(2024, 2, 1): ["2024-01-31 24:00"],
    AFTERNOON.replace(tzinfo=UTC): [
        *["2024-01-31T15:04Z", "2024-01-31 15:04:00 UTC", "2024-01-31T16:04:00+01:00"],
        *["2024-01-31 10:04:00.000 -0500", "2024-01-31 17:04:00+02"],
    ],
}


@pytest.mark.parametrize(("cell", "expected"), [(c, e) for e, cells in SPELLINGS.items() for c in cells])
def test_the_usual_spellings_are_read(cell, expected):
    assert holds_dates(pl.Series([cell]))
    assert read([cell]).to_list() == [expected]


@pytest.mark.parametrize(
    "cells",
    [[20240131], ["20240131"], ["2024.10", "2024.11"], ["red", "May"], ["1.2.3"], ["99/99/2024"], [None]],
)
def test_numbers_and_ordinary_text_are_not_taken_for_dates(cells):
    assert not holds_dates(pl.Series(cells))


def test_rows_may_write_the_clock_differently():
    cells = ["2024-01-31 15:04"] * 500 + ["2024-02-01", "2024-02-01T00:00:01.5 "] + ["2024-01-31 15:04"] * 500
    assert read(cells)[500:502].to_list() == [datetime(2024, 2, 1), datetime(2024, 2, 1, 0, 0, 1, 500_000)]
    assert read(["2024-01-31"] * 500 + ["2024-01-31 15:04"] + ["2024-01-31"] * 500)[500] == AFTERNOON


def test_a_year_number_and_month_needs_its_format():
    cells = ["1-01", "3-12"]
    assert holds_dates(pl.Series(cells))
    with pytest.raises(UserError, match=r'"1-01" is not a full date.*"%-Y-%m"'):
        read(cells)
    stated = TimeFormat.infer(table(cells), ["when"], "%-Y-%m")
    assert stated.parse(table(cells)).to_list() == [date(1, 1, 1), date(3, 12, 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([20240131], [DAY]),
        (["20240131"], [DAY]),
        ([202401], [MONTH]),
        ([2024013115], [datetime(2024, 1, 31, 15)]),
        ([2023, 2024], [2023, 2024]),
        (list(range(20000101, 20000199)), list(range(20000101, 20000199))),
        (["1", " 2"], [1, 2]),
        ([1_700_000_000_000_000_001], [1_700_000_000_000_000_001]),
        (pl.Series([0.1, 0.2], dtype=pl.Float32), [0.1, 0.2]),
    ],
)
def test_digits_are_dates_only_when_they_spell_dates(cells, expected):
    assert read(cells).to_list() == expected
    assert learned(cells).dated == isinstance(expected[0], date)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"year": [2024], "month": [1], "day": [31], "hour": [5]}, datetime(2024, 1, 31, 5)),
        ({"Day": [31.0], "Month": ["January"], "Year": [2024]}, DAY),
        ({"year": [2024], "month": [1]}, MONTH),
        ({"year": [2024], "quarter": ["Q2"]}, date(2024, 4, 1)),
        ({"year": [2024], "week": [5]}, date(2024, 1, 29)),
        ({"Jahr": [2024], "Monat": [1], "Tag": [31]}, DAY),
        ({"date": ["31/01/2024"], "time": ["15:04:00"]}, AFTERNOON),
        ({"time": [time(15, 4)], "date": [DAY]}, AFTERNOON),
        ({"date": [datetime(2024, 1, 31)], "time": [datetime(1899, 12, 31, 15, 4)]}, AFTERNOON),
        ({"date": [20240131], "hour": [15], "minute": [4]}, AFTERNOON),
    ],
)
def test_several_columns_become_one_called_time(columns, expected):
    assert read(columns).to_frame().to_dict(as_series=False) == {"time": [expected]}


def test_columns_that_make_no_time_are_refused():
    with pytest.raises(UserError, match="do not make a time"):
        read({"day": [1], "hour": [2]})
    with pytest.raises(UserError, match=r'line 3: "2024-2-30"'):
        read({"year": [2024, 2024], "month": [2, 2], "day": [29, 30]})


@pytest.mark.parametrize(("telling", "expected"), [("13/02/2024", (2, 1)), ("02/13/2024", (1, 2))])
def test_one_row_anywhere_settles_day_or_month_first(telling, expected):
    assert read(["01/02/2024"] * 777 + [telling] + ["01/02/2024"] * 999)[0] == date(2024, *expected)


def test_ambiguous_dates_name_both_readings_and_the_key():
    with pytest.raises(UserError, match=r"01 February 2024 or 02 January 2024.*data\.date_format.*%m/%d/%Y"):
        read(["01/01/2024", "01/02/2024"])


@pytest.mark.parametrize(
    ("cell", "date_format", "expected"),
    [
        ("01/02/2024", "%m/%d/%Y", date(2024, 1, 2)),
        ("01/02/2024 10:30", "%d/%m/%Y", datetime(2024, 2, 1, 10, 30)),
        ("24-01-31 15h", "%y-%m-%d %Hh", datetime(2024, 1, 31, 15)),
        ("31|01|2024 15:04:00.5", "%d|%m|%Y %H:%M:%S.%f", AFTERNOON.replace(microsecond=500_000)),
        (2024, "%Y", MONTH),
        (1706713440, "%s", AFTERNOON),
    ],
)
def test_date_format_is_obeyed(cell, date_format, expected):
    assert read([cell], date_format).to_list() == [expected]


@pytest.mark.parametrize("bad", ["soon", "2024-02-30", "24-01-31", "", None, "2024-01-31T10:00Z"])
def test_a_bad_cell_is_reported_at_its_line(bad):
    cells = ["2024-01-31"] * 777 + [bad] + ["2024-01-31"] * 999
    assert holds_dates(pl.Series(cells))
    with pytest.raises(UserError) as caught:
        read(cells)
    assert (caught.value.line, caught.value.column) == (779, "when")


def test_a_short_file_keeps_the_order_of_training():
    assert learned(["01/31/2024"]).parse(table(["01/02/2024"]))[0] == date(2024, 1, 2)


@pytest.mark.parametrize(
    "training", [["31/01/2024"], [AFTERNOON], ["2024-01-31T10:00+01:00"], [DAY], [20240131]]
)
@pytest.mark.parametrize(
    "later",
    [
        ["2024-01-31"],
        ["Jan 31, 2024"],
        ["2024-01-31T00:00:00+01:00"],
        [DAY],
        [20240131],
        pl.Series([datetime(2024, 1, 31)], dtype=pl.Datetime("ns")),
    ],
)
def test_later_files_get_the_dtype_of_training(training, later):
    times = learned(training).parse(table(later))
    assert times.dtype == read(training).dtype
    assert times.dt.to_string("%F")[0] == "2024-01-31"
    assert learned(training).parse(Table(table(later).frame.clear(), "empty.csv")).dtype == times.dtype


@pytest.mark.parametrize(
    ("training", "later"),
    [
        ([DAY], [AFTERNOON]),
        ([1], [1.5]),
        ([1], [DAY]),
        ([DAY], [7]),
        ([0.5], [float("nan")]),
        ([1], {"x": [1]}),
    ],
)
def test_times_of_another_kind_are_refused_later(training, later):
    with pytest.raises(UserError):
        learned(training).parse(table(later))


def test_a_zoned_column_keeps_its_zone():
    cells = pl.Series([AFTERNOON], dtype=pl.Datetime("ns")).dt.replace_time_zone("Asia/Tokyo")
    assert read(cells).dtype == pl.Datetime("us", "Asia/Tokyo")


@pytest.mark.parametrize("offset", ["+00:00", "+01:00", "-08:00", "+05:30", "-03:30"])
def test_times_are_answered_in_their_own_offset(offset):
    cell = f"2024-01-31T15:04:00{offset}"
    assert read([cell])[0].isoformat() == cell


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "America/Santiago"])
def test_clock_changes_are_explained_by_a_zone(zone, notes):
    instants = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=5 * n) for n in range(2000)]
    cells = [instant.astimezone(ZoneInfo(zone)).isoformat() for instant in instants]
    assert [moment.isoformat() for moment in read(cells)] == cells
    assert learned(cells).zone in notes[0]


def test_offsets_that_fit_no_zone_give_way_to_the_latest(notes):
    times = read(["2024-01-31T12:00:00-05:00", "2024-01-31T12:00:00+09:00"])
    assert [moment.isoformat() for moment in times] == [
        "2024-01-31T12:00:00-05:00",
        "2024-01-30T22:00:00-05:00",
    ]
    assert "latest offset" in notes[0]


PIECES = [
    "2024",
    "01",
    "31",
    "1",
    "0000",
    "-",
    "/",
    ".",
    " ",
    "T",
    "10:30",
    ":60",
    "Z",
    "+01",
    "Q1",
    "Jan",
    "٣",
]
NEAR_DATES = st.builds(
    lambda cell, cut, piece: cell[:cut] + piece + cell[cut + 1 :],
    st.sampled_from([cell for cells in SPELLINGS.values() for cell in cells]),
    st.integers(0, 30),
    st.sampled_from(PIECES),
)
CELLS = st.lists(st.text() | NEAR_DATES | st.lists(st.sampled_from(PIECES)).map("".join), max_size=3)
PATTERNS = st.lists(st.sampled_from([*"%-/ é", *(f"%{letter}" for letter in "YymdbHIMSpzZsjQ")])).map("".join)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(CELLS, st.none() | PATTERNS)
def test_any_text_gives_times_or_a_user_error(cells, date_format):
    column = pl.Series(cells, dtype=pl.String)
    holds_dates(column)
    for columns in (column, {"date": column, "time": column.reverse()}):
        with suppress(UserError):
            times = read(columns, date_format).to_list()
            assert len(times) == len(cells) and None not in times
    with suppress(UserError):
        assert None not in learned(["31/01/2024 10:00"]).parse(table(column)).to_list()


def test_days_with_a_short_year_first_are_not_spread_over_decades():
    days = [date(2024, 3, day) for day in range(1, 32)]
    year_first = pl.Series([f"{day:%y-%m-%d}" for day in days])
    with pytest.raises(UserError, match=r'24 March 2001 or 01 March 2024.*"%y-%m-%d" for the second'):
        read(year_first)
    assert read(year_first, "%y-%m-%d").to_list() == days
    assert read(pl.Series([f"{day:%d-%m-%y}" for day in days])).to_list() == days
