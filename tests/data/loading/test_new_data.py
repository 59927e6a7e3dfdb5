"""Files that a run reads after training, and columns whose kind shows only in late rows."""

import polars as pl
import pytest

from seqkit.data.columns import kind_of
from seqkit.data.dataset import read_rows
from seqkit.data.schema import Schema
from seqkit.errors import UserError
from seqkit.runs.migrations import _join_dialect
from seqkit.streaming.delimited import Delimited

GERMAN = "menge;preis;y\n" + "2.077;7,1;a\n950;1,3;b\n" * 10
ENGLISH = "menge;preis;y\n" + "2,077;7.1;a\n950;1.3;b\n" * 10


@pytest.fixture
def schema_of(tmp_path, prepared):
    """The schema, as a run stores it."""

    def trained(text, encoding="utf-8", /, **keys):
        (tmp_path / "a.csv").write_text(text, encoding)
        run = prepared("classification", str(tmp_path / "a.csv"), target="y", validation=0, test=0, **keys)
        return Schema.model_validate_json(run.task.schema.model_dump_json())

    return trained


@pytest.fixture
def later(tmp_path):
    def read(schema, text, encoding="utf-8"):
        (tmp_path / "new.csv").write_text(text, encoding)
        return read_rows(tmp_path / "new.csv", schema, with_targets=False).frame

    return read


def streamed(schema, text):
    reader = Delimited(schema, 0, None)
    return reader.table(reader.rows(text.split("\n"))[0]).frame


@pytest.mark.parametrize(
    ("training", "keys", "text", "expected"),
    [
        (GERMAN, {}, "menge;preis\n2.800;5", 2800),
        (GERMAN, {}, "preis;menge\n5;2,800", 2.8),
        (GERMAN, {}, "menge,preis\n2.800,5", 2.8),
        (GERMAN, {"decimal": ","}, "menge,preis\n2.800,5", 2.8),
        (GERMAN, {"decimal": ","}, "menge\tpreis\n2.800\t5", 2800),
        (GERMAN, {"inputs": "menge"}, "menge\n2.800", 2800),
        (GERMAN.replace(";", "\t"), {}, "menge\tpreis\n2.800\t5", 2800),
        (ENGLISH, {}, "menge;preis\n2.800;5", 2.8),
        ("menge,preis,y\n" + '"2,077.5",7,a\n9,1,b\n' * 10, {}, 'menge,preis\n"2,800",5', 2800),
        (ENGLISH, {}, "menge;preis\n2,800;5", 2800),
    ],
)
def test_a_number_in_doubt_is_read_as_in_training(schema_of, later, training, keys, text, expected):
    schema = schema_of(training, window=1, **keys)
    assert later(schema, text)["menge"].to_list() == [expected]
    assert streamed(schema, text)["menge"].to_list() == [expected]


@pytest.mark.parametrize("text", ["k;7;2,5;1;a", "k;7;2,5;1", "b,a\n2.5,7", "y;b;a\nx;2,5;7"])
def test_a_file_and_a_stream_take_the_same_headers(schema_of, later, text):
    keys = {"columns": ["k", "a", "b", "c", "y"], "inputs": ["a", "b"], "window": 1}
    schema = schema_of("k;1;1,5;3;a\nk;2;0,5;4;b\n" * 10, **keys)
    assert later(schema, text).select("a", "b").rows() == [(7, 2.5)]
    assert streamed(schema, text).select("a", "b").rows() == [(7, 2.5)]


def test_the_dialect_of_format_1_becomes_one_record(schema_of):
    schema = schema_of("title\n" + GERMAN, window=1, separator=";", decimal=",", skip_rows=1)
    old = {"dialect": {"separator": ";", "decimal": ",", "skip_rows": 1}, "separator": ";", "labels": []}
    old = schema.model_dump() | old
    _join_dialect(old)
    assert Schema.model_validate(old).dialect == schema.dialect
    assert schema.recipe_read_options().skip_rows == 1


def test_another_decimal_mark_is_read_in_a_file_and_refused_in_a_stream(schema_of, later):
    schema, text = schema_of(GERMAN, window=1), "menge;preis\n2.5;5\n2.125;5"
    assert later(schema, text)["menge"].to_list() == [2.5, 2.125]
    with pytest.raises(UserError, match=r'"2\.5".*--decimal'):
        streamed(schema, text)


def test_a_dialect_that_training_did_not_show_is_not_guessed(schema_of, later):
    schema = schema_of("menge,preis,y\n" + "2.5,7,a\n9,1,b\n" * 10, window=1)
    with pytest.raises(UserError, match="could be"):
        later(schema, "menge;preis\n2.800;5")


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8", "utf-16"])
def test_a_short_file_is_in_the_training_files_encoding_or_in_unicode(schema_of, later, saved_as):
    schema = schema_of("text,y\n" + "příliš žluťoučký kůň,a\nmalý řidič,b\n" * 10, "cp1250")
    assert later(schema, "text\nč", saved_as)["text"].to_list() == ["č"]


@pytest.mark.parametrize("code", ["007", "07", '"007"'])
@pytest.mark.parametrize("late", [True, False])
def test_a_code_makes_a_category_wherever_its_row_is(schema_of, code, late):
    rows = ["1,a,205", "2,b,7"] * 1500
    rows.insert(len(rows) * late, f"3,a,{code}")
    schema = schema_of("\n".join(["x,y,branch", *rows]), window=1)
    assert schema.inputs == {"x": "number", "branch": "category"}


@pytest.mark.parametrize("words", [1400, 1600])
@pytest.mark.parametrize("step", [1, -1])
def test_the_majority_of_all_rows_decides_between_numbers_and_words(words, step):
    column = pl.Series(["low"] * words + ["3"] * (3000 - words))[::step]
    assert kind_of(column, "category") == ("category" if words > 1500 else "number")
