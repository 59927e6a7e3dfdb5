from datetime import UTC, date, datetime

import polars as pl
import pytest
from xlsxwriter import Workbook

from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.formats.writers import write
from seqkit.notes import collect_notes

ROWS = [["day", "id", "units"], [date(2024, 1, 2), "007", 1.25e-12], [date(2024, 1, 3), "010", "2.5"]]
CLEAN = {"day": ["2024-01-02", "2024-01-03"], "id": ["007", "010"], "units": [1.25e-12, 2.5]}


@pytest.fixture
def saved(tmp_path):
    def save_and_read(part="", **sheets):
        with Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for place, row in enumerate(rows):
                    sheet.write_row(place, 1, row)
        with collect_notes() as notes:
            return read(tmp_path / f"a.xlsx{part}", ReadOptions()), notes

    return save_and_read


def test_dates_codes_and_small_numbers_are_read_exactly(saved):
    assert saved(Sales=ROWS)[0].frame.to_dict(as_series=False) == CLEAN


def test_a_title_and_a_footer_are_left_out_and_rows_keep_their_numbers(saved):
    table, _ = saved(Sales=[[], ["Sales report"], [], *ROWS[:2], [], ROWS[2], [], ["Source: the shop"]])
    assert table.frame.to_dict(as_series=False) == CLEAN
    assert table.line_of(1) == 7


def test_the_first_sheet_with_data_is_read_unless_one_is_named(saved):
    sheets = {"Blank": [], "Sales": ROWS, "Other": [["n"], [1], [2]]}
    assert 'read the sheet "Sales"' in saved(**sheets)[1][0]
    assert saved("#other", **sheets)[0].frame["n"].to_list() == [1, 2]
    with pytest.raises(UserError, match='Did you mean "Sales"'):
        saved("#Sale", **sheets)


def test_a_workbook_that_expands_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr("seqkit.formats.guards.MAX_BYTES", 100_000)
    with pytest.raises(UserError, match="expands to more than"):
        saved(Sales=ROWS * 1000)


def test_written_text_stays_text_and_dates_are_dates(tmp_path):
    texts = ["=1+1", "007", "https://example.com", "{=1+1}"]
    frame = pl.DataFrame(
        {"id": texts, "day": date(2024, 1, 2), "at": datetime(2024, 1, 2, tzinfo=UTC), "v": 0.1}
    )
    write(frame, tmp_path / "a.xlsx")
    expected = frame.with_columns(at=pl.lit("2024-01-02T00:00:00+00:00"))
    assert pl.read_excel(tmp_path / "a.xlsx").rows() == expected.rows()


def test_more_rows_than_excel_holds_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"a\.xlsx: Excel holds 1,048,575 rows"):
        write(pl.DataFrame({"n": range(1_048_576)}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_lone_column_of_text_keeps_its_commas_and_quotes(saved):
    texts = ["Good, I think.", 'A "fine" film', "No"]
    table, _ = saved(Reviews=[[text] for text in ["review", *texts]])
    assert table.frame.to_dict(as_series=False) == {"review": texts}
