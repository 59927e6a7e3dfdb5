from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import seqkit


def test_a_forecast_continues_each_series_from_its_very_last_row(trained):
    run, toy = trained("forecasting")
    forecast = run.predict()
    assert forecast["shop"].to_list() == ["west"] * 7 + ["east"] * 7
    assert forecast["day"].to_list() == [date(2024, 6, 17) + timedelta(day) for day in range(7)] * 2
    assert_frame_equal(forecast, run.predict(toy.data))


def test_the_far_end_of_the_horizon_keeps_the_pattern(trained):
    forecast = trained("forecasting")[0].predict()
    week = np.array([0, 10, 20, 30, 20, 60, -20])
    np.testing.assert_allclose(forecast["units"], [*100 + week, *1000 + week], atol=10)


def test_a_real_forecast_is_not_called_a_copy(trained):
    result = trained("forecasting")[0].evaluate()
    assert result["metrics"]["mae"] < result["naive_mae"] / 2
    assert "merely repeat" not in str(result["warnings"])


def test_intervals_hold_the_forecast_and_most_of_what_happened(trained):
    run, _ = trained("forecasting")
    assert run.predict().select(pl.col("units").is_between("units_lower", "units_upper").all()).item()
    assert 0.75 < run.evaluate()["metrics"]["coverage"] < 0.99


def test_evaluate_scores_every_origin_with_the_forecast_that_predict_gives(trained, cli, tmp_path):
    run, toy = trained("forecasting")
    rows = pl.read_csv(toy.data).filter(shop="east").head(25)
    rows.write_csv(tmp_path / "east.csv")
    cli("evaluate", run.path, tmp_path / "east.csv", "-o", tmp_path / "answers.csv")
    answers = pl.read_csv(tmp_path / "answers.csv", try_parse_dates=True)
    assert answers["origin"].unique(maintain_order=True).to_list() == [
        date(2024, 1, n) for n in range(14, 19)
    ]
    np.testing.assert_allclose(answers["units_true"][-7:], rows["units"][-7:])
    forecast = run.predict(rows.head(18))
    assert_frame_equal(answers.tail(7).select(forecast.columns), forecast, check_dtypes=False)


@pytest.mark.parametrize("level", [0.0, -250.0, 1e9])
def test_a_constant_series_with_a_new_id_is_forecast_to_stay(level, trained):
    run, toy = trained("forecasting")
    rows = pl.read_csv(toy.data).filter(shop="east").with_columns(shop=pl.lit("new"), units=level)
    np.testing.assert_allclose(run.predict(rows)["units"], level, rtol=1e-3, atol=2)


def test_a_short_history_is_used_as_it_is_with_a_warning(trained):
    run, toy = trained("forecasting")
    with pytest.warns(seqkit.SeqkitWarning, match='"east", "west"\\) with less history'):
        assert run.predict(pl.read_csv(toy.data).head(6))["units"].is_finite().sum() == 14


def test_dates_and_values_train_with_no_other_key(train, cli, tmp_path):
    months = pl.date_range(date(2020, 1, 1), date(2023, 12, 1), "1mo", eager=True)
    columns = {"month": months, "swing": 5 * np.sin(np.arange(48)), "none": 0.0, "same": -3.0}
    pl.DataFrame(columns).write_csv(tmp_path / "plain.csv")
    run = train({"task": "forecasting", "data": {"train": tmp_path / "plain.csv"}}, tmp_path / "run")
    [forecast] = cli("predict", run.path).table().to_dicts()
    assert forecast["month"] == date(2024, 1, 1)
    assert abs(forecast["swing"]) < 10
    assert [forecast["none"], forecast["same"]] == pytest.approx([0, -3], abs=0.01)
    assert list(run.evaluate()["by_target"]) == ["swing", "none", "same"]


def test_steps_stand_in_for_a_missing_time_column(train, tmp_path):
    pl.DataFrame({"wave": np.sin(np.arange(80))}).write_csv(tmp_path / "wave.csv")
    data = {"train": tmp_path / "wave.csv", "horizon": 3, "window": 4}
    run = train(
        {"task": "forecasting", "data": data, "layers": "rnn(2)", "train": {"epochs": 1}}, tmp_path / "r"
    )
    assert run.predict().columns == ["step", "wave", "wave_lower", "wave_upper"]
    assert run.predict()["step"].to_list() == [1, 2, 3]


@pytest.fixture(scope="module")
def drifting(train, tmp_path_factory):
    """A run on series that climb for ever, stay below zero, and fall to zero and stop there."""
    folder, steps = tmp_path_factory.mktemp("drifting"), np.arange(200)
    noise = np.random.default_rng(0).normal(0, 0.3, 200)
    series = {
        "up": 5 * steps + noise,
        "debt": -10 - 2 * steps + noise,
        "stock": np.maximum(396.0 - 2 * steps, 0),
    }
    frames = [pl.DataFrame({"name": name, "y": values}) for name, values in series.items()]
    pl.concat(frames).write_csv(folder / "series.csv")
    data = {"train": folder / "series.csv", "id": "name", "horizon": 4, "window": 8}
    keys = {"epochs": 12, "learning_rate": 0.02, "batch_size": 16}
    return train({"task": "forecasting", "data": data, "layers": "gru(4)", "train": keys}, folder / "run")


def test_a_trend_is_followed_beyond_the_range_of_training(drifting):
    np.testing.assert_allclose(drifting.predict().filter(name="up")["y"], [1000, 1005, 1010, 1015], atol=3)


def test_a_new_id_is_forecast_from_its_own_history(drifting):
    forecast = drifting.predict(pl.DataFrame({"name": "new", "y": 3000 + 5.0 * np.arange(10)}))
    assert forecast["name"].to_list() == ["new"] * 4
    np.testing.assert_allclose(forecast["y"], [3050, 3055, 3060, 3065], atol=3)


def test_a_series_that_was_never_negative_stays_so_beside_one_that_was(drifting):
    forecast = drifting.predict()
    assert forecast.filter(name="stock")["y_lower"].min() == 0
    assert forecast.filter(name="stock")["y"].min() >= 0
    assert forecast.filter(name="debt")["y_upper"].max() < -400
