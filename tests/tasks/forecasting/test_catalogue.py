"""Series that end at different times, files of new rows alone, and horizons other than the recipe's."""

import sys
from datetime import date, timedelta
from io import BytesIO, TextIOWrapper

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from starlette.testclient import TestClient

import seqkit
from seqkit.notes import collect_notes
from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app

WEEK = np.array([0, 10, 20, 30, 20, 60, -20])
NOW = 168  # the days of the shared run's data


def days(first, last):
    return [date(2024, 1, 1) + timedelta(day) for day in range(first, last)]


def shops(closing=0, **spans):
    """Each shop's days, as `(first, last)` or `last`, with the pattern that the shared run has learned."""
    frames = []
    for shop, span in spans.items():
        first, last = span if isinstance(span, tuple) else (0, span)
        units = [*(100.0 + WEEK[np.arange(first, last) % 7]), *[None] * closing]
        frames.append(pl.DataFrame({"shop": shop, "day": days(first, last + closing), "units": units}))
    return pl.concat(frames)


def periods(table):
    return {shop: part["day"].to_list() for (shop,), part in table.partition_by("shop", as_dict=True).items()}


def noted(call, *arguments, **options):
    with collect_notes() as notes:
        return call(*arguments, **options), " ".join(notes)


@pytest.fixture
def run(trained):
    return trained("forecasting")[0]


@pytest.fixture(params=["predict", "forecast"])
def forecast(request, run):
    if request.param == "predict":
        return lambda data, **options: noted(run.predict, data, **options)
    return lambda data, **options: noted(seqkit.forecast, data, id="shop", target="units", **options)


def test_a_catalogue_is_forecast_for_one_period_or_left_out_by_name(forecast):
    table, notes = forecast(shops(a=70, late=67, young=(60, 70), single=(69, 70), shut=40))
    assert periods(table) == dict.fromkeys(["a", "late", "young", "single"], days(70, 77))
    np.testing.assert_allclose(table.filter(shop="late")["units"], 100 + WEEK, atol=10)
    assert 'no value yet for 2024-03-10 in 1 series ("late")' in notes
    assert 'left out 1 series ("shut")' in notes


def test_a_late_forecast_does_not_depend_on_the_other_series(forecast):
    together, _ = forecast(shops(a=70, b=70, late=67))
    alone, _ = forecast(shops(late=67), horizon=10)
    assert_frame_equal(together.filter(shop="late"), alone.tail(7), rel_tol=1e-4)


@pytest.mark.parametrize(
    "spans",
    [
        {"a": (0, 30), "b": (40, 70), "c": (40, 70)},
        {"a": 70, "b": 50, "c": 60},
        {"a": 70, "b": 70, "c": 70, "d": 66, "e": 66},
    ],
    ids=["other months", "scattered", "two cohorts"],
)
def test_series_at_different_times_are_each_forecast_from_their_own_end(forecast, spans):
    rows = shops(**spans)
    table, notes = forecast(rows)
    assert periods(table) == {
        shop: [own[-1] + timedelta(step + 1) for step in range(7)] for shop, own in periods(rows).items()
    }
    assert "--origin common" in notes


def test_the_origin_can_be_chosen(forecast):
    assert periods(forecast(shops(a=70, b=70, c=40), origin="own")[0])["c"] == days(40, 47)
    assert periods(forecast(shops(a=70, c=40), origin="common")[0])["c"] == days(70, 77)
    with pytest.raises(seqkit.UserError, match="common or own"):
        forecast(shops(a=70), origin="last")


def test_closing_rows_are_a_request_unless_they_only_fill_the_files_grid(forecast):
    assert periods(forecast(shops(7, a=70, b=70, c=40))[0])["c"] == days(40, 47)
    table, _ = forecast(pl.concat([shops(a=70, b=70), shops(2, late=68), shops(30, shut=40)]))
    assert periods(table) == dict.fromkeys(["a", "b", "late"], days(70, 77))


def test_a_run_tells_a_catalogue_from_the_few_rows_that_it_keeps(train, tmp_path):
    rows = shops(a=70, b=70, single=(69, 70), shut=30)
    data = {"train": rows, "id": "shop", "horizon": 2, "window": 7}
    recipe = {"task": "forecasting", "data": data, "layers": "gru(2)", "train": {"epochs": 1}}
    run = train(recipe, tmp_path / "run")
    assert 'score in 1 series ("single")' in " ".join(run.evaluate()["warnings"])
    table, notes = noted(run.predict)
    assert periods(table) == dict.fromkeys(["a", "b", "single"], days(70, 72)) and '("shut")' in notes


def test_where_absent_rows_are_zeros_so_are_those_at_the_end():
    rows = shops(a=70, b=45, c=60)
    zeros = shops(a=70, b=70, c=70).join(rows, ["shop", "day"], "anti").with_columns(units=0.0)
    table, notes = noted(seqkit.forecast, rows, id="shop", gaps="zero")
    assert_frame_equal(table, noted(seqkit.forecast, pl.concat([rows, zeros]), id="shop", gaps="zero")[0])
    assert '2 series ("b", "c") as zero' in notes


@pytest.fixture
def history(trained):
    return pl.read_csv(trained("forecasting")[1].data, try_parse_dates=True)


@pytest.mark.parametrize(
    ("spans", "words"),
    [
        ({"west": (NOW, NOW + 1), "east": (NOW, NOW + 1)}, "continue the history of 2 series"),
        ({"west": (NOW, NOW + 3), "east": (NOW + 1, NOW + 2)}, "1 absent row"),
        ({"west": (NOW, NOW + 2)}, 'keeps 1 series ("east") that the file lacks'),
        ({"west": (NOW, NOW + 2), "north": (NOW, NOW + 2)}, 'no history of 1 series ("north")'),
    ],
)
def test_new_rows_continue_the_history_that_the_run_keeps(run, history, spans, words):
    new = shops(**spans)
    table, notes = noted(run.predict, new)
    whole = pl.concat([history.filter(pl.col("shop").is_in(list(spans))), new])
    assert_frame_equal(table, noted(run.predict, whole)[0])
    assert words in notes


@pytest.mark.parametrize(("first", "words"), [(NOW - 1, "overlap"), (NOW + 1, "do not directly follow")])
def test_any_other_file_is_read_alone(run, first, words):
    table, notes = noted(run.predict, shops(west=(first, NOW + 3)))
    assert_frame_equal(table.drop("shop"), noted(run.predict, shops(other=(first, NOW + 3)))[0].drop("shop"))
    assert f"read alone, since they {words}" in notes and "2024-06-16" in notes


def test_future_rows_alone_choose_the_times(run):
    table, _ = noted(run.predict, shops(7, west=(NOW + 2, NOW + 2)).vstack(shops(1, west=(NOW, NOW))))
    assert periods(table) == {"west": [*days(NOW, NOW + 1), *days(NOW + 2, NOW + 8)]}


def test_another_horizon_keeps_the_steps_that_it_shares(run, cli):
    own = run.predict(quantiles=[0.05, 0.3, 0.5, 0.99]).filter(shop="west")
    for horizon in (3, 24):
        table = run.predict(horizon=horizon, quantiles=[0.05, 0.3, 0.5, 0.99]).filter(shop="west")
        assert table["day"].to_list() == days(NOW, NOW + horizon)
        assert_frame_equal(table.head(7), own.head(horizon))
    np.testing.assert_allclose(table["units"], 100 + WEEK[np.arange(24) % 7], atol=10)
    assert (np.diff(table.select("^units_q.*$").to_numpy()) >= 0).all()
    assert table["units_q0.05", "units_q0.5"].rows() == table["units_lower", "units"].rows()
    assert "100 times the recipe's horizon" in cli("predict", run.path, "--horizon", 701).err


def test_the_server_continues_the_history_to_another_horizon(run):
    client = TestClient(create_app(RunFolder.open(run.path), None), "http://127.0.0.1")
    new = shops(west=(NOW, NOW + 2), east=(NOW, NOW + 1))
    answer = client.post("/predict?horizon=9", json=new.cast({"day": pl.String}).to_dicts()).json()
    np.testing.assert_allclose(pl.DataFrame(answer)["units"], noted(run.predict, new, horizon=9)[0]["units"])
    many = shops(**{f"s{at}": 1 for at in range(20)}).cast({"day": pl.String})
    assert client.post("/predict?horizon=700", json=many.to_dicts()).status_code == 413


def test_a_stream_takes_another_horizon(run, cli, monkeypatch):
    rows = shops(north=20)
    monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(rows.write_csv().encode())))
    streamed = cli("stream", run.path, "--horizon", 9).table().tail(9)
    np.testing.assert_allclose(streamed["units"], run.predict(rows, horizon=9)["units"], rtol=1e-4)


def test_an_item_that_a_days_sales_lack_sold_nothing(train, tmp_path):
    rows, new = shops(a=40, b=38), shops(a=(40, 42))
    data = {"train": rows, "id": "shop", "gaps": "zero", "window": 7}
    recipe = {"task": "forecasting", "data": data, "layers": "gru(2)", "train": {"epochs": 1}}
    run = train(recipe, tmp_path / "run")
    table, _ = noted(run.predict, new)
    assert periods(table) == dict.fromkeys("ab", days(42, 43))
    assert_frame_equal(table, noted(run.predict, pl.concat([rows, new]))[0])
