import json
from datetime import date
from pathlib import Path

import polars as pl

from seqkit.data.time.parse import TimeFormat
from seqkit.formats.table import Table
from seqkit.runs.migrations import migrate

STORED = Path(__file__).parents[1] / "stored/format-1/forecasting/run"


def test_a_run_of_format_1_still_reads_counted_years():
    files = {path.name: path.read_bytes() for path in STORED.iterdir()}
    manifest = json.loads(files["run.json"])
    manifest["fitted"]["schema"]["time"]["spelling"] = "year number and month"
    migrate(manifest, files)
    time = TimeFormat(**manifest["fitted"]["schema"]["time"])
    times = time.parse(Table(pl.DataFrame({"day": ["1-01", "12-03"]}), "sales.csv"))
    assert times.to_list() == [date(1, 1, 1), date(12, 3, 1)]
