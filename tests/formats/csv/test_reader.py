import csv
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.errors import UserError
from seqkit.formats.csv import reader as csv_reader
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions


def read(text, as_text=(), extension=".csv"):
    return csv_reader.read(File("a.csv", text.encode(), extension), ReadOptions(frozenset(as_text)))


def test_a_column_is_numeric_only_when_all_its_cells_are():
    frame = read('n, f ,word,day\n 1 ,0.5,a,2024-01-31\n"",1e3,2,\n-3,NaN, ,2024-02-01\n').frame
    assert frame.schema == {"n": pl.Int64, "f": pl.Float64, "word": pl.String, "day": pl.String}
    assert frame.rows() == [
        (1, 0.5, "a", "2024-01-31"),
        (None, 1000, "2", None),
        (-3, None, None, "2024-02-01"),
    ]


def test_ids_and_labels_keep_their_spelling():
    frame = read("id,label,x\n12, 1.50 ,0\n007,2,10\n", as_text={"label", "absent"}).frame
    assert frame.rows() == [("12", "1.50", 0), ("007", "2", 10)]


@pytest.mark.parametrize(("cell", "dtype"), [("oops", pl.String), ("NA", pl.Int64), ("0.5", pl.Float64)])
def test_one_late_cell_decides_the_type_without_failing(cell, dtype):
    table = read("a,b\n" + "1,2\n" * 200_000 + f"1,{cell}\n")
    assert table.frame.schema == {"a": pl.Int64, "b": dtype}
    assert table.error("", row=200_000).line == 200_002


def test_tabs_separate_a_tsv_file():
    assert read("a\tb\nx,y\t\n", extension=".tsv").frame.rows() == [("x,y", None)]


def test_a_blank_line_inside_a_lone_column_is_a_missing_value():
    assert read("a\n1\n\n3\n\n\n").frame["a"].to_list() == [1, None, 3]


def test_a_column_with_no_name_is_named_by_its_place():
    assert read(",a,\n0,1,\n").frame.columns == ["column_1", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"x\ny",2\n\n1,2,3\n', "line 5: this row has 3 cells, but the header has 2"),
        ('\na,b,c\n1,2,\n"x,\ny",2\n', "line 4: this row has 2 cells, but the header has 3"),
        ("a,b\n1,2\n3", "line 3: this row has 1 cell,"),
        ("a,b, a\n1,2,3\n", 'line 1: 2 columns are named "a"'),
        ('a,b\n1,2\n"x,2\n3,4\n', "line 3: a quoted cell does not end"),
        ('a,b\n5" nail,2\n3,4\n', "line 2: a double quote has no partner"),
        ("a,b\n#\n", "no rows"),
        ("a,b\n\n", "a header but no rows"),
    ],
)
def test_a_broken_table_is_refused_at_its_line(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


cells = st.text('a7é, "\n', max_size=5)
filled = cells.filter(str.strip)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 2), cells, filled), min_size=1), st.sampled_from(["\n", "\r\n"]))
def test_any_rows_come_back_with_their_true_lines(rows, newline):
    file = io.StringIO()
    writer = csv.writer(file, lineterminator=newline)
    file.write(newline)
    writer.writerow(["a", "b"])
    lines = []
    for blanks, *row in rows:
        file.write(newline * blanks)
        lines.append(file.getvalue().count("\n") + 1)
        writer.writerow(row)
    table = read(file.getvalue(), as_text={"a", "b"})
    assert table.frame.rows() == [(a.strip() or None, b.strip() or None) for _, a, b in rows]
    assert [table.line_of(row) for row in range(len(rows))] == lines
