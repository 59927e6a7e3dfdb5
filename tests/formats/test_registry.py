import gzip
import io
import subprocess
import sys

import pytest

from seqkit.errors import UserError
from seqkit.formats import file
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.notes import collect_notes


@pytest.mark.parametrize("name", ["a.csv", "A.CSV", "a.b.Csv.GZ", "a.v#1.csv"])
def test_the_extension_names_the_format_in_any_case_and_gzipped(tmp_path, name):
    data = "\ufeffa,b\r\n1,é\r\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("GZ") else data)
    assert read(str(tmp_path / name), ReadOptions()).frame.to_dicts() == [{"a": 1, "b": "é"}]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.txt", b"\xef\xbb\xbf\n", "empty"),
        ("a.csv", b"PK\x03\x04\0\0", "binary"),
        ("a.csv.gz", b"a,b\n1,2\n", "gzip"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "gzip"),
        ("a.npz", b"a,b\n1,2\n", "not a whole .npz"),
        ("a.docx", b"PK\x03\x04\0\0", "no format that is known"),
    ],
)
def test_an_unreadable_file_is_the_users_error(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=message) as caught:
        read(tmp_path / name, ReadOptions())
    assert caught.value.file == str(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("slaes.csv", 'Did you mean "sales.csv"'),
        ("absent/sales.csv", "does not exist"),
        (".", "this is a folder"),
        ("sales.csv#x", "no named parts"),
    ],
)
def test_a_wrong_path_says_what_is_wrong_with_it(tmp_path, name, message):
    (tmp_path / "sales.csv").write_text("a\n1\n")
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, ReadOptions())


@pytest.mark.parametrize(("name", "prose"), [("a.txt", False), ("a.py", True), ("README", True)])
def test_the_rows_of_a_text_join_to_the_text(tmp_path, name, prose):
    (tmp_path / name).write_bytes('\ufeff 你好,"\r\n\na\x85b\u2028c\rd\n'.encode())
    table = read(tmp_path / name, ReadOptions(prose=prose))
    assert table.prose
    assert table.frame["text"].to_list() == [' 你好,"', "", "a\x85b\u2028c\rd", ""]
    assert table.error("", row=2).line == 3


@pytest.mark.parametrize(
    ("data", "prose", "rows"),
    [(b"a,b\n1,2\n", False, [(1, 2)]), (b"a\tb\n1,5\t2\n", False, [(1.5, 2)]), (b"a,b", True, [("a,b",)])],
)
def test_standard_input_is_a_table_or_prose(monkeypatch, data, prose, rows):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read("-", ReadOptions(prose=prose)).frame.rows() == rows


def test_reading_a_table_loads_neither_pandas_nor_another_format(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    script = """
import sys
from seqkit.formats.registry import ReadOptions, read
read("a.csv", ReadOptions())
read(["text"], ReadOptions())
assert not {"pandas", "pyarrow", "seqkit.formats.arrays.npz"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_another_encoding_is_read_and_reported(tmp_path):
    (tmp_path / "a.csv").write_bytes("city,n\nZürich,1\n".encode("utf-16"))
    with collect_notes() as notes:
        assert read(tmp_path / "a.csv", ReadOptions()).frame.to_dicts() == [{"city": "Zürich", "n": 1}]
    assert "utf-16" in notes[0]


def test_a_stated_encoding_is_obeyed(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"a\ncaf\xe9\n")
    assert read(tmp_path / "a.csv", ReadOptions(encoding="cp1252")).frame.item() == "café"
    with pytest.raises(UserError, match=r"data\.encoding"):
        read(tmp_path / "a.csv", ReadOptions(encoding="utf-8"))


def test_a_gzip_file_cannot_expand_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1\n" * 1000))
    with pytest.raises(UserError, match="expands to over"):
        read(tmp_path / "a.csv.gz", ReadOptions())


def test_json_on_standard_input_is_recognised(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b' [{"a": 1, "b": 2}]')))
    assert read("-", ReadOptions()).frame.to_dicts() == [{"a": 1, "b": 2}]
