"""Which columns of a series `init` and `forecast` take as targets, known inputs and past inputs."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import yaml

from seqkit.workflows.forecast.command import forecast

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

DAYS = 120


@pytest.fixture
def sales():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(day) for day in range(DAYS)],
            "volume": random.normal(50, 5, DAYS),
            "deal": random.integers(2, size=DAYS),
            "holiday": random.choice(["no", "yes"], DAYS),
        }
    )


@pytest.fixture
def init(cli, tmp_path):
    def call(frame, *options):
        frame.write_csv(tmp_path / "sales.csv")
        done = cli("init", tmp_path / "sales.csv", *options)
        assert done.status == 0, done.err
        return yaml.safe_load(done.out)["data"], done.out

    return call


def ending_early(frame, rows, *names):
    return frame.with_columns(pl.when(pl.int_range(DAYS) < DAYS - rows).then(pl.col(names)).name.keep())


def test_flags_are_past_inputs_with_an_offer_of_known(init, sales):
    keys, text = init(sales)
    assert (keys["target"], keys["inputs"], "known" in keys) == ("volume", ["deal", "holiday"], False)
    assert "`known: [deal, holiday]`" in text
    found = forecast(sales, {}).found
    assert (found["targets"], found["past inputs"]) == ('"volume"', '"deal"')


@pytest.mark.parametrize("options", [(), ("--target", "volume")])
def test_what_the_closing_rows_fill_is_known_for_as_many_steps(init, sales, options):
    closed = ending_early(
        sales.insert_column(2, pl.Series("price", np.cos(range(DAYS)) + 2)), 5, "volume", "deal"
    )
    keys, text = init(closed, *options)
    assert (keys["target"], keys["known"], keys["horizon"]) == ("volume", ["price", "holiday"], 5)
    assert "`known: [price, holiday, deal]`" in text
    assert forecast(closed, {}).found["known inputs"] == '"price", "holiday"'


def test_sales_of_zero_or_one_are_still_the_target(init, sales):
    assert init(sales.select("day", "deal", units=pl.col("deal").reverse()))[0]["target"] == "units"
    assert init(sales.select("day", "deal"))[0]["target"] == "deal"


def test_sensors_that_end_at_different_rows_all_stay_targets(init, sales):
    sensors = sales.select("day", a="volume", b=pl.col("volume").reverse(), c=pl.col("volume").sin())
    keys, _ = init(ending_early(ending_early(sensors, 1, "a"), 3, "b"))
    assert (keys["target"], "known" in keys) == (["a", "b", "c"], False)
