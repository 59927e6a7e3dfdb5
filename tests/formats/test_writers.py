import csv
import json
from datetime import date, datetime

import polars as pl
import pytest

from seqkit.errors import UserError
from seqkit.formats import writers
from seqkit.formats.writers import as_text, check_writable, to_csv, write
from seqkit.notes import collect_notes

TIMES = pl.Series([datetime(2024, 1, 31, 8), datetime(2024, 7, 1, 8, 0, 0, 250_000)])
ANSWERS = pl.DataFrame(
    {
        "day": [date(2024, 1, 31), None],
        "time": TIMES,
        "zoned": TIMES.dt.replace_time_zone("Europe/Paris"),
        "score": pl.Series([0.1, -2.5], dtype=pl.Float32),
    }
)
SPELLED = [
    ("2024-01-31", "2024-01-31T08:00:00", "2024-01-31T08:00:00+01:00", "0.1"),
    ("", "2024-07-01T08:00:00.250", "2024-07-01T08:00:00.250+02:00", "-2.5"),
]
FORMULAS = pl.DataFrame({"=name": ["=1+1", "@a", "-x", "+1+1", "\ta", "-1", "+.5e3", "a=b", None]})


def test_times_are_iso_and_floats_are_short():
    assert as_text(ANSWERS).rows() == SPELLED
    assert to_csv(ANSWERS).splitlines()[1:] == [",".join(row) for row in SPELLED]


def test_the_extension_picks_the_format(tmp_path):
    for name in ("a.CSV", "a.tsv", "a.json", "a.jsonl", "a.parquet"):
        write(ANSWERS, tmp_path / name)
    first = dict(zip(ANSWERS.columns, SPELLED[0], strict=True), score=0.1)
    assert (tmp_path / "a.CSV").read_text() == to_csv(ANSWERS)
    assert (tmp_path / "a.tsv").read_text() == to_csv(ANSWERS).replace(",", "\t")
    assert json.loads((tmp_path / "a.json").read_text())[0] == first
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0]) == first
    assert pl.read_parquet(tmp_path / "a.parquet").equals(ANSWERS)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_in_a_csv_file_cannot_run_as_a_formula(tmp_path, dtype):
    with collect_notes() as notes:
        write(FORMULAS.cast(dtype), tmp_path / "a.csv")
    cells = ["".join(row) for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert cells == ["'=name", "'=1+1", "'@a", "'-x", "'+1+1", "'\ta", "-1", "+.5e3", "a=b", ""]
    assert "6 cells" in notes[0]


def test_standard_output_and_json_are_exact(tmp_path):
    write(FORMULAS, tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == FORMULAS.to_dicts()
    assert "'" not in to_csv(FORMULAS)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def fail(frame, file):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setitem(writers.WRITERS, ".csv", fail)
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write(ANSWERS, tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_written_file_has_normal_permissions(tmp_path):
    write(ANSWERS, tmp_path / "a.csv")
    (tmp_path / "plain").touch()
    assert (tmp_path / "a.csv").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("name", "message"), [("a.doc", '".parquet"'), ("absent/a.csv", "does not exist"), (".", "is a folder")]
)
def test_a_path_that_cannot_be_written_is_refused_early(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        check_writable(tmp_path / name)
