import gzip

import pytest
from xlsxwriter import Workbook

from seqkit.data import columns
from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.notes import collect_notes

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.notes.SeqkitWarning")


@pytest.fixture
def saved(tmp_path):
    def save_and_read(text, name="a.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / name, ReadOptions(**options))

    return save_and_read


def prices(cells):
    return "shop,price\n" + "".join(f'a,"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize("header", ["text", "review text"])
def test_sentences_are_not_split_on_spaces(saved, name, header):
    texts = [f"review {number}" for number in range(40)]
    assert saved("\n".join([header, *texts]), name).frame.to_dict(as_series=False) == {header: texts}


def test_a_late_code_keeps_its_spelling(saved):
    frame = saved("id,kind,v\n" + "12,a,1\n" * 500 + "007,007,2\n").frame
    assert frame.row(-1) == ("007", "007", 2)


@pytest.mark.parametrize(
    "text", ["1,oops,3\n4,5,6\n7,8,1\n", "2024-01-01,oops\n2024-01-02,5\n2024-01-03,8\n"]
)
def test_a_stray_word_does_not_make_a_header(saved, text):
    with pytest.raises(UserError, match=r'line 1, .*"oops" is not a number'):
        columns.numbers(saved(text), "column_2")


@pytest.mark.parametrize("first", ["oops,5,6", "oops,5,6,7", "oops,20,31"])
def test_a_stray_word_before_rising_numbers_does_not_make_a_header(saved, first):
    body = "".join(f"{key},9{',2' * (first.count(',') - 1)}\n" for key in (4, 8, 3))
    with pytest.raises(UserError, match=r'line 1, .*"oops" is not a number'):
        columns.numbers(saved(f"{first}\n{body}"), "column_1")


def test_a_long_scale_is_a_header_though_it_lies_among_the_values(saved):
    header = "id,2,4,6,8,10,12"
    assert saved(f"{header}\n1,9,3,7,2,11,5\n2,4,8,1,9,3,12\n").frame.columns == header.split(",")


@pytest.mark.parametrize("header", ["id,400,410", "id,2023,2024", "a,b,2023"])
def test_a_header_may_hold_numbers(saved, header):
    assert saved(f"{header}\n1,5,2\n2,8,1\n").frame.columns == header.split(",")


@pytest.mark.parametrize("title", ["Reviews,\n,\n", "Values,\n"])
def test_a_title_above_text_is_told_by_the_expected_names(saved, title):
    table = saved(title + "text,label\nfine,pos\ndull,neg\n", as_text=frozenset(["label"]))
    assert table.frame.to_dict(as_series=False) == {"text": ["fine", "dull"], "label": ["pos", "neg"]}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "($4.00)", "NA"], [1200.5, -3, -4, None]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["12%", "-0.5 %"], [12, -0.5]),
        (["7"] * 300 + ["(4)"], [7] * 300 + [-4]),
    ],
)
def test_money_and_percentages_are_numbers(saved, cells, values):
    with collect_notes() as notes:
        assert saved(prices(cells)).frame["price"].to_list() == values
    assert "as plain numbers" in notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$1", "$2", "€3"], '"€3" is not in the unit of'),
        (["1%", "2%", "0.03"], '"0.03" is not in the unit of'),
        (["$1", "$2", "free"], '"free" is not a number'),
        (["1,5", "2,5", "shut"], '"shut" is not a number'),
    ],
)
def test_spoiled_amounts_are_an_error_and_no_category(saved, cells, message):
    table = saved(prices(cells))
    with pytest.raises(UserError, match=f"line 4, .*{message}"):
        columns.read(table, "price", columns.kind_of(table.frame["price"], "category"))


@pytest.mark.parametrize("row", ['3,"', '3,"\n', '3,"\r\n', '",3\n', '3,"\n4,5\n', '3,5"\n4,"'])
def test_a_lone_quote_is_refused_quietly(saved, capfd, row):
    with pytest.raises(UserError, match="line 502"):
        saved("a,v\n" + "12,1\n" * 500 + row)
    assert not capfd.readouterr().err


def test_a_huge_integer_in_json_is_refused(saved):
    with pytest.raises(UserError, match=r"row 2, .*too large"):
        saved(f'[{{"v": 1}}, {{"v": {10**45}}}]', "a.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"text": "AC"}\r{"text": "GT"}\r'),
        ("a.jsonl", '[\n{"text": "AC"},\n{"text": "GT"}\n]'),
        ("a.fasta", ">a\rAC\r>b\rGT\r"),
        ("a.arff", "@attribute text string\r@data\rAC\rGT\r"),
    ],
)
def test_records_are_found_however_the_lines_run(saved, name, text):
    assert saved(text, name).frame["text"].to_list() == ["AC", "GT"]


def test_an_accent_is_the_same_apart_from_its_letter(saved):
    table = saved("a,n\ncaf\u00e9,1\ncafe\u0301,2\n")
    assert columns.labels(table, "a").to_list() == ["caf\u00e9"] * 2


def test_an_endless_gzip_file_is_refused_by_its_ratio(saved, monkeypatch):
    monkeypatch.setattr("seqkit.formats.file._ANY_RATIO_BYTES", 1 << 20)
    with pytest.raises(UserError, match="times its size"):
        saved(gzip.compress(b"1,2\n" * 2**20), "a.csv.gz")


def test_a_workbook_names_rows_and_refuses_a_far_off_cell(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Near").write_column(0, 0, ["v", 1, 2, "shut"])
        far = book.add_worksheet("Far")
        far.write_column(0, 0, ["v", 1, 2])
        far.write("XFD1048576", "x")
    with pytest.raises(UserError, match="Near, row 4, "):
        columns.numbers(read(tmp_path / "a.xlsx", ReadOptions()), "v")
    with pytest.raises(UserError, match="row 1,048,576 and column XFD"):
        read(tmp_path / "a.xlsx#Far", ReadOptions())
