"""The times that are forecast, and the times that a later file or a stream may have."""

from datetime import date, datetime, timedelta
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from seqkit.data.dataset import load_dataset, read_rows
from seqkit.data.layouts.labelled import LabelledExamples
from seqkit.data.layouts.series import TimeSeries
from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.runs.folder import RunFolder
from seqkit.tasks.options import PredictOptions
from seqkit.workflows.stream import stream

SERIES, LABELS = TimeSeries(target="number"), LabelledExamples(target="category")
SMALL = {"layers": "gru(4)", "train": {"epochs": 15, "learning_rate": 0.02, "batch_size": 32}}


@pytest.fixture(autouse=True)
def notes():
    with collect_notes() as said:
        yield said


@pytest.fixture
def dataset(tmp_path):
    def load(frame, task_layout=SERIES, **keys):
        frame.write_csv(tmp_path / "train.csv")
        data = {"train": str(tmp_path / "train.csv"), **keys}
        return load_dataset(load_recipe({"task": "forecasting", "data": data}).recipe.data, task_layout)

    return load


def weekdays(start, end):
    """Sales that are ten times the day of the week."""
    days = pl.date_range(start, end, eager=True).alias("day")
    days = days.filter(days.dt.weekday() < 6)
    return pl.DataFrame([days, (10.0 * days.dt.weekday()).alias("sales")])


def with_future(frame, days):
    return pl.concat([frame, pl.DataFrame({"day": days})], how="diagonal")


HISTORY = weekdays(date(2024, 1, 1), date(2024, 12, 20))
CHRISTMAS = [date(2024, 12, day) for day in (23, 24, 26, 27, 30)]


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weekdays")
    with_future(HISTORY, CHRISTMAS).write_csv(folder / "sales.csv")
    data = {"train": folder / "sales.csv", "horizon": 5, "window": 10}
    return train({"task": "forecasting", "data": data, **SMALL}, folder / "run")


def test_future_rows_are_forecast_each_as_its_own_weekday(run):
    forecast = run.predict()
    assert forecast["day"].to_list() == CHRISTMAS
    np.testing.assert_allclose(forecast["sales"], [10, 20, 40, 50, 10], atol=4)
    assert (forecast["sales_lower"] <= forecast["sales"]).all()


def test_quantiles_past_the_horizon_keep_their_order_and_the_interval(run):
    forecast = run.predict(quantiles=[0.01, 0.05, 0.3, 0.5, 0.95, 0.99])
    assert (np.diff(forecast.select("^sales_q.*$").to_numpy()) >= 0).all()
    assert forecast["sales_q0.05", "sales_q0.95"].rows() == forecast["sales_lower", "sales_upper"].rows()


def test_too_few_future_rows_are_continued(run):
    forecast = run.predict(with_future(HISTORY, [date(2024, 12, 27)]))
    assert forecast["day"].dt.day().to_list() == [27, 30, 31, 1, 2]
    np.testing.assert_allclose(forecast["sales"], [50, 10, 20, 30, 40], atol=4)


def test_a_mistyped_future_row_is_refused(run):
    with pytest.raises(UserError, match="2042-12-23"):
        run.predict(with_future(HISTORY, [date(2042, 12, 23)]))


def test_rows_that_have_left_the_weekly_pattern_are_refused(run):
    daily = pl.DataFrame(
        {"day": pl.date_range(date(2025, 1, 1), date(2025, 2, 28), eager=True), "sales": 1.0}
    )
    with pytest.raises(UserError, match="weekdays, but these regularly fall at other times"):
        run.predict(daily)


def test_a_stray_saturday_is_kept_and_adds_no_weekends(dataset):
    rows = pl.concat([HISTORY, pl.DataFrame({"day": [date(2024, 3, 9)], "sales": 5.0})])
    assert dataset(rows).rows.frame["day"].equals(rows["day"].sort())


def test_each_series_is_forecast_for_its_own_open_days(train, tmp_path):
    days = pl.date_range(date(2024, 1, 1), date(2024, 12, 20), eager=True).alias("day")
    daily = pl.DataFrame([days, (10.0 * days.dt.weekday()).alias("sales")])
    shops = pl.concat([HISTORY.with_columns(shop=pl.lit("office")), daily.with_columns(shop=pl.lit("kiosk"))])
    shops.write_csv(tmp_path / "shops.csv")
    data = {"train": tmp_path / "shops.csv", "id": "shop", "horizon": 3, "window": 14}
    run = train({"task": "forecasting", "data": data, **SMALL}, tmp_path / "run")
    forecast = run.predict()
    assert forecast["day"].dt.day().to_list() == [23, 24, 25, 21, 22, 23]
    np.testing.assert_allclose(forecast["sales"], [10, 20, 30, 60, 70, 10], atol=6)
    source = BytesIO(shops.filter(pl.col("day") > date(2024, 11, 1)).write_csv().encode())
    text = "".join(
        part.text for part in stream(RunFolder.open(run.path), source.read, PredictOptions(), 9, None)
    )
    last = pl.read_csv(text.encode(), try_parse_dates=True).filter(origin=date(2024, 12, 20)).drop("origin")
    assert_frame_equal(last, forecast, check_dtypes=False, rel_tol=1e-4)


def local_hours(start, end):
    times = pl.datetime_range(start, end, "1h", time_zone="Europe/Berlin", eager=True).alias("at")
    return times, pl.DataFrame([times.dt.replace_time_zone(None)]).with_columns(
        load=pl.int_range(pl.len()) % 7
    )


def test_plain_local_times_are_hourly_in_their_stated_zone(dataset, notes):
    times, frame = local_hours(datetime(2024, 3, 20), datetime(2024, 11, 5))
    rows = dataset(frame, timezone="Europe/Berlin").rows.frame
    assert rows["at"].equals(times)
    assert rows["load"].to_list() == frame["load"].to_list()
    assert not notes


def test_an_unknown_zone_is_refused(dataset):
    with pytest.raises(UserError, match=r"data\.timezone.*Europe/Berlin"):
        dataset(HISTORY, timezone="Europe/Berln")


def test_midnights_in_summer_time_fit_a_run_trained_in_winter(dataset):
    days = pl.datetime_range(
        datetime(2024, 1, 1), datetime(2024, 11, 30), time_zone="Europe/London", eager=True
    )
    frame = pl.DataFrame({"day": days.dt.convert_time_zone("UTC"), "sales": 1.5})
    rows = read_rows(frame, dataset(frame.head(80)).schema, with_targets=False)
    assert rows.frame["day"].equals(frame["day"])


def recording(step, count=200, jitter=0.0):
    random = np.random.default_rng(0)
    times = step * (np.arange(count) + random.uniform(-jitter, jitter, count))
    return pl.DataFrame({"ms": times, "x": random.normal(size=count), "y": np.arange(count) // 20 % 2})


@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize(
    ("task_layout", "keys"), [(SERIES, {}), (LABELS, {"window": 8})], ids=["series", "labels"]
)
def test_another_sampling_rate_is_refused_with_both_steps(dataset, task_layout, keys, jitter, tmp_path):
    keys = {"time": "ms", "target": "y", **keys}
    schema = dataset(recording(10, jitter=jitter), task_layout, **keys).schema
    for step in (40, 20, 5):
        with pytest.raises(UserError, match=rf"are {step} apart.*(of 10|about 9\.9).*data\.time"):
            read_rows(recording(step), schema, with_targets=True)
    holed = recording(10, jitter=jitter).sample(fraction=0.7, seed=0)
    assert len(read_rows(holed, schema, with_targets=True)) >= len(holed)
    recording(40).write_csv(tmp_path / "test.csv")
    with pytest.raises(UserError, match="are 40 apart"):
        dataset(recording(10, jitter=jitter), task_layout, test=str(tmp_path / "test.csv"), **keys)


def test_another_rate_of_dates_is_refused_with_both_steps(dataset):
    _, frame = local_hours(datetime(2024, 1, 1), datetime(2024, 1, 9))
    with pytest.raises(UserError, match=r"are 3 hours apart.*hourly"):
        read_rows(frame[::3], dataset(frame).schema, with_targets=False)


def test_every_rate_that_training_had_is_accepted(dataset):
    frame = pl.concat(recording(10 * (1 + unit % 2)).with_columns(unit=unit) for unit in range(10))
    schema = dataset(frame, LABELS, id="unit", time="ms", target="y", window=8).schema
    assert len(read_rows(frame, schema, with_targets=True)) == len(frame)


def streamed(run, days, chunk_size):
    """The lines that were refused, with why, and the number of rows that were answered."""
    text = "day,sales\n" + "".join(f"{day},10\n" for day in days)
    source = BytesIO(text.encode())
    read = source.read if chunk_size else source.readline
    parts = list(stream(RunFolder.open(run.path), read, PredictOptions(), 10, None))
    faults = {fault.line: fault.problem for part in parts for fault in part.faults}
    assert "".join(part.text for part in parts).count("\n") == 1 + 5 * (len(days) - len(faults))
    return faults


DAYS = HISTORY["day"].to_list()[:30]


def moved(rows, days):
    return [day + timedelta(days * (row in rows)) for row, day in enumerate(DAYS)]


@pytest.mark.parametrize("chunk_size", [True, False])
@pytest.mark.parametrize(
    ("days", "bad"),
    [
        (moved([10], 6573), [12]),
        (moved([10], 364), [12]),
        (moved([10, 20], 6573), [12, 22]),
        (moved(range(10, 30), 728), [12]),
        (moved(range(10, 30), 70), []),
        (moved([10], 70), [13]),
        (moved([0], 6573), [3]),
        (moved([10, 11, 12], 6573), [12, 15]),
        (DAYS + DAYS[5:9], [32, 33, 34, 35]),
    ],
    ids=["typo", "a year", "twice", "long pause", "pause", "month", "first row", "three rows", "replay"],
)
def test_neither_a_mistyped_time_nor_a_pause_silences_a_stream(run, days, bad, chunk_size):
    assert list(streamed(run, days, chunk_size)) == bad


def test_a_stream_at_another_rate_is_refused_until_the_rate_is_right(run):
    faults = streamed(run, HISTORY["day"].to_list()[:50:5] + HISTORY["day"].to_list()[46:60], chunk_size=True)
    assert list(faults) == [7, 8, 9, 10, 11]
    assert all(words in faults[7] for words in ("7 days apart", "weekdays", "data.time"))


@pytest.mark.parametrize("chunk_size", [True, False])
def test_a_stream_in_a_stated_zone_goes_through_both_changes_of_the_clocks(zoned_run, chunk_size):
    for start in (datetime(2024, 3, 30, 20), datetime(2024, 10, 26, 20)):
        times, frame = local_hours(start, start + timedelta(hours=12))
        source = BytesIO(frame.write_csv().encode())
        read = source.read if chunk_size else source.readline
        parts = stream(RunFolder.open(zoned_run.path), read, PredictOptions(), 1, None)
        forecasts = pl.read_csv("".join(part.text for part in parts).encode(), try_parse_dates=True)
        assert forecasts["at"].to_list()[:-1] == times.dt.convert_time_zone("UTC").to_list()[1:]


@pytest.fixture(scope="module")
def zoned_run(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoned")
    local_hours(datetime(2024, 1, 1), datetime(2024, 1, 9))[1].write_csv(folder / "load.csv")
    data = {"train": folder / "load.csv", "timezone": "Europe/Berlin", "window": 4}
    return train({"task": "forecasting", "data": data, **SMALL, "train": {"epochs": 1}}, folder / "run")
