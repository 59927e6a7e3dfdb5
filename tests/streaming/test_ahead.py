"""Known inputs reach a stream as rows ahead, and give the forecasts of `predict`."""

from datetime import date, timedelta
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from seqkit import UserError
from seqkit.runs.folder import RunFolder
from seqkit.tasks.options import PredictOptions
from seqkit.workflows.stream import stream

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

DATA = {
    "id": "shop",
    "time": "day",
    "target": "units",
    "known": ["price", "event"],
    "horizon": 2,
    "window": 4,
}
TINY = {"layers": "gru(4)", "train": {"epochs": 2, "learning_rate": 0.05, "patience": None}}


def sales(days):
    """Two shops, interleaved, up to the new year."""
    random, count = np.random.default_rng(0), 2 * days
    dates = [date(2024, 1, 2) + timedelta(row // 2 - days) for row in range(count)]
    columns = {"shop": ["west", "east"] * days, "day": dates, "size": ["big", "small"] * days}
    inputs = {"price": random.uniform(1, 3, count), "event": random.choice(["none", "fair"], count)}
    return pl.DataFrame(columns | inputs).with_columns(units=50 - 10 * pl.col("price"))


def ahead(rows):
    return rows.with_columns(units=pl.lit(None, pl.Float64))


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    data = DATA | {"train": sales(60), "holidays": "DE"}
    return train({"task": "forecasting", "data": data, **TINY}, tmp_path_factory.mktemp("ahead") / "run")


def streamed(run, rows, size=1 << 20):
    data = BytesIO(rows.write_csv().encode())
    batches = list(stream(RunFolder.open(run.path), lambda: data.read(size), PredictOptions(), 100, None))
    text = "".join(batch.text for batch in batches).encode()
    table = pl.read_csv(text, try_parse_dates=True) if text else None
    return table, [one for batch in batches for one in batch.faults], [n for b in batches for n in b.notes]


def assert_same(found, expected):
    assert_frame_equal(found.drop("origin"), expected, rel_tol=1e-4, check_dtypes=False)


@pytest.mark.parametrize("size", [1 << 20, 60])
def test_a_file_with_closing_rows_gets_the_forecast_of_predict(run, size):
    rows = sales(12)
    file = pl.concat([rows[:14], ahead(rows[14:15]), rows[16:20], ahead(rows[20:])])  # a gap of each kind
    table, faults, notes = streamed(run, file, size)
    assert not faults and any("waits for" in note for note in notes)
    assert_same(table, run.predict(file))


@pytest.mark.parametrize("size", [1 << 20, 60])
def test_each_value_is_an_origin_once_the_plan_is_there(run, size):
    rows = sales(6)
    values = rows[2:8].with_columns(price=pl.lit(None, pl.Float64))  # the plan stands in
    table, faults, _ = streamed(run, pl.concat([ahead(rows[2:]), rows[:2], values]), size)
    files = [pl.concat([rows[:end], ahead(rows[end : end + 4])]) for end in (2, 4, 6, 8)]
    assert not faults
    assert_same(table, pl.concat(map(run.predict, files)))


def test_a_changed_plan_gives_a_new_forecast(run):
    rows = sales(8).filter(shop="west")
    changed = ahead(rows[6:]).with_columns(price=pl.lit(1.0))
    table, _, _ = streamed(run, pl.concat([rows[:6], ahead(rows[6:]), changed]))
    assert table.height == 6 and table["units"][0] != table["units"][4]
    assert_same(table.tail(2), run.predict(pl.concat([rows[:6], changed])))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"price": None}, "needs every known input"),
        ({"price": 500.0}, "far outside"),
        ({"day": date(2023, 1, 1)}, "not after the last value"),
        ({"day": date(2034, 1, 1)}, "Check these times"),
    ],
)
def test_a_bad_row_ahead_stops_no_other_id(run, change, said):
    rows = sales(8)
    bad = pl.DataFrame([ahead(rows).row(14, named=True) | change], rows.schema)
    table, [fault], _ = streamed(run, pl.concat([rows[:12], ahead(rows[12:14]), bad, ahead(rows[15:])]))
    assert (fault.line, said in fault.problem) == (16, True)
    assert table["shop"].to_list() == ["east", "east"]


def test_rows_ahead_need_times(train, tmp_path):
    data = DATA | {"train": sales(30).drop("day"), "time": []}
    untimed = train({"task": "forecasting", "data": data, **TINY}, tmp_path / "run")
    with pytest.raises(UserError, match=r"train with data\.time"):
        streamed(untimed, sales(3))
