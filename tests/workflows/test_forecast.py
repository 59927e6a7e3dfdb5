"""`seqkit forecast` and `seqkit.forecast`: the pretrained network on a file, with no recipe."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import seqkit
from seqkit.notes import collect_notes
from seqkit.pretrained.forecaster import runtime
from seqkit.tasks.forecasting import zero_shot

DATA = Path(__file__).parents[2] / "data"
START = date(2024, 1, 1)


def days(count, first=0):
    return [START + timedelta(first + at) for at in range(count)]


def shop(count=84, closing=0, seed=0, **constants):
    """Daily sales with a weekly season, which a promotion raises by 40."""
    rng, total = np.random.default_rng(seed), count + closing
    promo = (rng.random(total) < 0.3).astype(int)
    promo[count:] = np.arange(closing) % 2
    sales = 100 + 10 * np.sin(np.arange(total) * 2 * np.pi / 7) + 40 * promo + rng.normal(0, 1, total)
    sales[count:] = np.nan
    frame = pl.DataFrame({"day": days(total), "sales": sales.round(2), "promo": promo}).fill_nan(None)
    return frame.with_columns(**{name: pl.lit(value) for name, value in constants.items()})


def forecast(data, **options):
    with collect_notes() as notes:
        return seqkit.forecast(data, **options), " ".join(notes)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="sales.csv"):
        path = tmp_path / name
        path.write_text(frame if isinstance(frame, str) else frame.write_csv())
        return path

    return save


@pytest.fixture
def fed(monkeypatch):
    """What the network is given, call by call."""
    calls, real = [], runtime.forecast

    def spy(history, seasons, horizon, known=None, past=None):
        calls.append(
            {"history": history, "seasons": seasons, "horizon": horizon, "known": known, "past": past}
        )
        return real(history, seasons, horizon, known=known, past=past)

    monkeypatch.setattr(runtime, "forecast", spy)
    return calls


def test_the_readme_example_continues_the_series_and_says_what_it_found(cli):
    outcome = cli("forecast", DATA / "co2.csv")
    table, history = outcome.table(), pl.read_csv(DATA / "co2.csv", try_parse_dates=True)
    assert table.columns == ["month", "co2", "co2_lower", "co2_upper"]
    assert table["month"].equals(history["month"].tail(12).dt.offset_by("1y"))
    assert (table["co2"] - history["co2"].tail(12)).abs().max() < 6
    assert ((table["co2_lower"] < table["co2"]) & (table["co2"] < table["co2_upper"])).all()
    for line in ('time: "month", monthly', 'targets: "co2"', "seasons: 12 steps", "horizon: 12 steps"):
        assert line in outcome.err


def test_it_reads_standard_input_and_loads_no_slow_library(shell, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    outcome = shell("forecast", "-", stdin=shop(closing=4).write_csv())
    imported = set(re.findall(r"\| +([a-z]\w*)", outcome.err))
    assert outcome.table().height == 4
    assert "onnxruntime" in imported
    assert not imported & {"tensorflow", "keras", "numba", "scipy", "sklearn", "matplotlib", "onnx", "pandas"}


def test_columns_and_types_are_those_of_predict(trained):
    run, toy = trained("forecasting")
    predicted = run.predict(toy.data, quantiles=[0.1])
    table, _ = forecast(toy.data, quantiles=[0.1])
    assert table.schema == predicted.schema
    assert table.drop(pl.selectors.float()).equals(predicted.drop(pl.selectors.float()))


def test_the_command_and_python_agree(cli, saved):
    frame = shop(closing=4)
    table = cli("forecast", saved(frame), "--quantiles", "0.1,0.5").table()
    assert table["sales_q0.5"].equals(table["sales"], check_names=False)
    indexed = pd.read_csv(saved(frame), parse_dates=["day"], index_col="day")
    for data in (frame, indexed):
        result, _ = forecast(data, quantiles=[0.1, 0.5])
        assert type(result) is type(data)
        np.testing.assert_allclose(result["sales_q0.1"], table["sales_q0.1"], rtol=1e-6)


def test_files_plots_and_json(cli, saved, tmp_path):
    file, output, plot = saved(shop()), tmp_path / "out.parquet", tmp_path / "plot.svg"
    outcome = cli("forecast", file, "-o", output, "--plot", plot, "--json", "--quantiles", "0.2")
    printed = json.loads(outcome.out)
    assert printed["found"]["targets"] == '"sales"'
    assert len(printed["answers"]) == pl.read_parquet(output).height == 7
    assert "Forecast of sales" in plot.read_text()
    assert "never overwritten" in cli("forecast", file, "-o", file).err


@pytest.mark.parametrize("options", [{}, {"target": "sales"}, {"known": "promo"}])
def test_closing_rows_give_the_known_inputs_and_the_horizon(options):
    table, _ = forecast(shop(closing=10), **options)
    assert table.columns == ["day", "sales", "sales_lower", "sales_upper"]
    assert table["day"].to_list() == days(10, 84)
    assert table["sales"][1::2].mean() - table["sales"][::2].mean() == pytest.approx(40, abs=15)


def test_a_known_category_is_one_flag_for_each_value(fed):
    words = pl.col("promo").replace_strict({0: "none", 1: "flyer"})
    frame = shop(closing=4).with_columns(words)
    _, notes = forecast(frame.with_columns(frame["promo"].scatter(87, "radio")))
    np.testing.assert_array_equal(fed[0]["known"][0, -4:], [[1, 0], [0, 1], [1, 0], [0, 0]])
    assert '"radio" in "promo"' in notes


def test_beside_a_named_target_other_numbers_are_past_inputs(cli, saved, fed):
    frame = shop().with_columns(weather=pl.Series(["wet", "dry"] * 42), size=pl.lit(3))
    outcome = cli("forecast", saved(frame), "--target", "Sales")
    assert outcome.table().width == 4
    assert 'past inputs: "promo"' in outcome.err and 'left out "weather", "size"' in outcome.err
    np.testing.assert_array_equal(fed[0]["past"][0, :, 0], frame["promo"])
    cli("forecast", saved(frame), "--target", "sales", "--set", "data.inputs=[]")
    assert fed[1]["past"] is None


def test_each_series_gets_the_forecast_that_it_would_get_alone(monkeypatch):
    parts = [shop(count, 3, seed=count, store=f"s{count}") for count in (200, 1, 30, 2)]
    together, _ = forecast(pl.concat(parts))
    assert together["store"].unique(maintain_order=True).to_list() == ["s200", "s1", "s30", "s2"]
    alone = pl.concat(forecast(part, id="store", target="sales", known="promo")[0] for part in parts)
    monkeypatch.setattr(zero_shot, "CHUNK_NUMBERS", 1)
    for other in (alone, forecast(pl.concat(parts))[0]):
        assert other["day"].equals(together["day"])
        np.testing.assert_allclose(other["sales_upper"], together["sales_upper"], rtol=1e-4)


def test_a_series_with_no_values_or_no_future_is_named_and_stops_no_other():
    empty = shop(closing=3, store="new").with_columns(sales=pl.lit(None, pl.Float64))
    table, notes = forecast(pl.concat([shop(closing=3, store="open"), empty, shop(60, store="shut")]))
    assert table["store"].to_list() == ["open"] * 3 + ["shut"] * 3
    assert table["sales"].is_finite().all()
    assert 'had none: "new"' in notes and '"promo" is missing for 3 steps ahead, of "shut"' in notes


def test_a_target_that_one_series_lacks_is_left_empty_there():
    lacking = shop(store="b").with_columns(promo=pl.lit(None, pl.Int64))
    table, notes = forecast(pl.concat([shop(store="a"), lacking]), horizon=2, target=["sales", "promo"])
    assert table["promo"].is_null().to_list() == [False, False, True, True]
    assert table["sales"].null_count() == 0 and '"promo" has no value' in notes and '("b")' in notes


def test_a_series_that_reports_late_is_forecast_for_the_same_days():
    table, _ = forecast(pl.concat([shop(84, 3, store="a"), shop(82, 5, store="b")]))
    assert table["day"].to_list() == days(3, 84) * 2


def test_empty_rows_that_pad_a_shorter_series_are_not_the_horizon():
    table, _ = forecast(pl.concat([shop(84, store="a"), shop(54, 30, store="b")]), target="sales")
    assert table["day"].to_list() == days(7, 84) + days(7, 54)


def test_absent_rows_are_gaps_and_closing_rows_may_skip_steps(fed):
    frame = shop(closing=5).filter(~pl.int_range(pl.len()).is_in([80, 85, 86]))
    table, notes = forecast(frame)
    assert "1 absent row" in notes and np.isnan(fed[0]["history"][0]).nonzero()[0].tolist() == [80]
    np.testing.assert_array_equal(fed[0]["known"][0, -5:, 0], [0, np.nan, np.nan, 1, 0])
    assert table["day"].to_list() == [days(5, 84)[at] for at in (0, 3, 4)]


def test_days_without_a_sale_are_zeros_unless_told_otherwise(fed):
    frame = pl.DataFrame({"day": days(60), "units": [1, 2, 3] * 20}).filter(pl.int_range(60) % 5 != 2)
    assert "--set data.gaps=missing" in forecast(frame)[1]
    forecast(frame, gaps="missing")
    np.testing.assert_array_equal([call["history"][0, 2] for call in fed], [0, np.nan])


@pytest.mark.parametrize("kind", ["frame", "array", "list"])
def test_without_a_time_the_season_is_found_and_the_steps_are_numbered(kind, fed):
    values = np.tile([5.0, 9, 14, 8, 2], 30) + np.random.default_rng(0).normal(0, 0.1, 150)
    table, _ = forecast({"frame": pl.DataFrame({"load": values}), "array": values, "list": [*values]}[kind])
    assert table["step"].to_list() == [1, 2, 3, 4, 5] and fed[0]["seasons"] == [5]


def test_an_array_is_series_by_steps_by_targets(fed):
    values = np.random.default_rng(0).integers(0, 99, (3, 20, 2)).astype(float)
    table, _ = forecast(values, horizon=2)
    assert table.height == 6 and table.columns[2::3] == ["value_1", "value_2"]
    np.testing.assert_array_equal(fed[0]["history"], values.transpose(0, 2, 1).reshape(6, 20))


def test_a_wide_file_has_a_series_in_each_row(cli, saved):
    header = "item," + ",".join(f"2023-{month:02}" for month in range(1, 9))
    outcome = cli(
        "forecast", saved(f"{header}\n007,5,6,7,8,9,8,7,6\nb,90,91,,92,,,,\nc,,,,,,,,\n"), "--horizon=1"
    )
    header, first, second = (line.split(",") for line in outcome.out.splitlines())
    assert header[:3] == ["item", "step", "value"] and (first[0], second[0]) == ("007", "b")
    assert float(first[2]) < 20 < float(second[2]) and 'no values: "c"' in outcome.err


def test_a_level_too_large_for_float32_keeps_its_movements():
    frame = shop().drop("promo")
    small, _ = forecast(frame)
    large, _ = forecast(frame.with_columns(pl.col("sales") + 1e12))
    assert (large["sales"] - 1e12 - small["sales"]).abs().max() < 20
    assert large["sales"].n_unique() == 7


def test_a_series_that_was_never_negative_stays_so():
    falling = pl.DataFrame({"day": days(40), "stock": np.linspace(80.5, 0.5, 40)})
    assert forecast(falling, horizon=20)[0]["stock_lower"].min() == 0


def test_amounts_that_happen_to_tell_the_rows_apart_are_no_id():
    keys = [(day, store, item) for day in days(100) for store in (1, 2) for item in (1, 2)]
    frame = pl.DataFrame(keys, ["day", "store", "item"], orient="row")
    sales = 100 + 20 * np.tile(np.arange(4), 100) + np.random.default_rng(0).integers(0, 8, 400)
    assert forecast(frame.with_columns(sales=sales))[0].columns[:4] == ["store", "item", "day", "sales"]


def test_several_columns_can_be_named_and_none(cli, saved):
    frame = pl.concat(shop(9, store=store, item=item) for store in (1, 2) for item in ("a", "b"))
    for ids in (["--id", "store,item"], ["--id", "store", "--id", "item"]):
        table = cli("forecast", saved(frame), *ids, "--time", "", "--target", "sales", "--horizon=2").table()
        assert table.columns[:4] == ["store", "item", "step", "sales"] and table.height == 8
    assert 'past inputs: "promo"' in cli("forecast", saved(shop(closing=2)), "--known", "").err


RAGGED = shop(closing=3).with_columns(visits=pl.col("sales").shift(-1))
MIXED = pl.concat([shop(store="a"), shop(store="b")])


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (shop(), ["--horizon", "721"], ["--horizon: 721 steps", "up to 720"]),
        (shop(closing=721), [], ["--horizon", "721 rows"]),
        (shop(), ["--target", "sale"], ["(--target)", 'Did you mean "sales"']),
        (shop(), ["--target", "sales", "--id", "sales"], ["one role"]),
        (shop(), ["--known", "promo"], ['"promo" for 0 steps', "--known ''"]),
        (shop(closing=3), ["--horizon", "5"], ["for 3 steps", "lower --horizon"]),
        (RAGGED, [], ['"sales" and "visits"', "--target", "--known ''"]),
        (MIXED, ["--id", ""], ["give --id store"]),
        (MIXED.drop("day"), [], ["give --id store", "give --id ''"]),
        ("name\nann\nbob\n", [], ["no column of numbers", "--target"]),
        ("day,sales\n01/02/2024,1\n01/03/2024,2\n02/03/2024,4\n", [], ["--set data.date_format"]),
        (shop(), ["--set", "train.epochs=2"], ['no setting "train.epochs"']),
        (shop(), ["--set", "data.gaps=none"], ["--set data.gaps", "zero"]),
        (shop(), ["--quantiles", "5"], ["--quantiles"]),
    ],
)
def test_bad_input_is_refused_in_terms_of_the_options(cli, saved, data, options, words):
    outcome = cli("forecast", saved(data), *options)
    assert outcome.status == 2 and not outcome.out
    assert [one for one in words if one not in outcome.err] == [], outcome.err
    assert not re.search(r"(?<!--set )(?<!\")\bdata\.[a-z]|`", outcome.err.split("Choose from")[0])


def test_too_many_forecasts_are_refused_before_any_is_made():
    frame = pl.DataFrame({"id": np.arange(70_000), "sales": np.ones(70_000)})
    with pytest.raises(seqkit.UserError, match="50,400,000 values"):
        forecast(frame, id="id", horizon=720)


@pytest.mark.parametrize("horizon", [0, 2.5, "soon"])
def test_python_refuses_a_bad_horizon(horizon):
    with pytest.raises(seqkit.UserError, match="--horizon"):
        seqkit.forecast(shop(), horizon=horizon)
