"""What several rows at one time, and times with no row, are taken to mean."""

import numpy as np
import polars as pl
import pytest

from seqkit.errors import UserError

RANDOM = np.random.default_rng(0)
LINES = RANDOM.poisson(3, 200)  # on each day
LINES[[0, -1]] = 1
AMOUNTS = RANDOM.uniform(5, 9, 2000).round(2)


@pytest.fixture
def loaded(prepared, days):
    """Loads so many rows on each day. Returns the rows, and the columns as they were written."""

    def load(lines, name="y", values=AMOUNTS, others=None, **keys):
        times = pl.Series(days(len(lines)))[np.repeat(np.arange(len(lines)), lines)]
        table = {"day": times, name: values[: len(times)], **(others or {})}
        return prepared("forecasting", table, target=name, **keys).rows.frame, pl.DataFrame(table)

    return load


def test_order_lines_are_summed_with_zeros_between_and_their_price_is_averaged(loaded, notes):
    rows, lines = loaded(LINES, others={"price": AMOUNTS[::-1][: LINES.sum()]})
    expected = lines.group_by("day").agg(pl.sum("y"), pl.mean("price")).sort("day")
    assert rows["y"].filter(LINES == 0).to_list() == [0] * (LINES == 0).sum()
    for name in ("y", "price"):
        assert rows[name].filter(LINES > 0).to_list() == pytest.approx(expected[name].to_list())
    assert any('summed "y"' in note for note in notes) and any("taken as 0" in note for note in notes)


def test_the_few_double_orders_of_a_slow_mover_are_summed(loaded):
    rows, lines = loaded(np.tile([1, 0, 0, 1, 0, 1, 0, 0, 0, 2, 1], 20), values=np.tile([1, 2, 5], 99))
    assert rows["y"].sum() == lines["y"].sum()


@pytest.mark.parametrize(
    ("lines", "values"),
    [(np.tile([1, 1, 2], 50), AMOUNTS), (LINES + 1, AMOUNTS - 7), (np.full(150, 4), AMOUNTS)],
    ids=["some times", "negative", "a sensor"],
)
def test_unclear_repeats_are_asked_about(loaded, lines, values):
    with pytest.raises(UserError, match=r"repeats: sum.*repeats: mean"):
        loaded(lines, values=values)
    for rule in ("sum", "mean"):
        rows, written = loaded(lines, values=values, repeats=rule)
        expected = getattr(written.group_by("day", maintain_order=True), rule)()["y"]
        assert rows["y"].to_list() == pytest.approx(expected.to_list(), abs=1e-5)


def test_a_sum_of_empty_cells_is_missing(loaded):
    rows, _ = loaded(np.full(60, 2), values=[1.5, 2.0] * 20 + [None] * 3 + [4.0] * 77, repeats="sum")
    assert rows["y"][19:23].to_list() == [3.5, None, 4, 8]


def test_series_told_apart_by_two_columns_are_not_summed_unasked(loaded):
    ids = {"store": np.tile(np.repeat([1, 2, 3], 3), 60), "item": np.tile([1, 2, 3], 180)}
    with pytest.raises(UserError, match=r"id: \[store, item\]"):
        loaded(np.full(60, 9), others=ids)
    rows, written = loaded(np.full(60, 9), others=ids, repeats="sum")
    assert len(rows) == 60 and rows["y"].sum() == pytest.approx(written["y"].sum())


def test_absent_days_of_revenue_are_asked_about_and_those_of_a_measurement_are_not(loaded):
    some = (LINES > 3).astype(int)
    with pytest.raises(UserError, match=r"absent rows.*gaps: zero.*gaps: missing"):
        loaded(some, "NetRevenue")
    assert (loaded(some, "NetRevenue", gaps="zero")[0]["NetRevenue"] == 0).any()
    assert loaded(some, "NetRevenue", gaps="missing")[0]["NetRevenue"].min() > 0
    assert loaded(some, "weight")[0]["weight"].min() > 0
    assert loaded((LINES > 0).astype(int), "revenue")[0]["revenue"].null_count() == (LINES == 0).sum()


def test_init_writes_down_its_answer_to_unclear_repeats(cli, days, tmp_path):
    pl.DataFrame({"day": sorted(days(90) * 2), "y": AMOUNTS[:180] - 7}).write_csv(tmp_path / "a.csv")
    outcome = cli("init", tmp_path / "a.csv", "-o", tmp_path / "a.yaml")
    assert "repeats: mean" in (tmp_path / "a.yaml").read_text() and "only a guess" in outcome.err
