"""Read each public data set into a long table: `id`, `time`, `value`, then any known inputs."""

import tempfile
from datetime import datetime
from pathlib import Path

import datasets
import polars as pl

M3_UNDATED = 1990  # M3 gives the year 1 to series whose dates it withholds
ORANGE_JUICE_START = datetime(1989, 9, 7)  # week 0 of the Dominick's data
# The industry's volumes are not known ahead.
STALLION_KNOWN = [
    *("price_regular", "price_actual", "discount", "avg_max_temp"),
    *("easter_day", "good_friday", "new_year", "christmas", "labor_day", "independence_day"),
    *("revolution_day_memorial", "regional_games", "fifa_u_17_world_cup", "football_gold_cup"),
    *("beer_capital", "music_fest"),
]
# `casual` and `registered` add up to the target.
BIKE_KNOWN = ["holiday", "workingday", "weathersit", "temp", "hum", "windspeed"]


def read(*files: Path) -> pl.DataFrame:
    return pl.concat(pl.read_csv(file, infer_schema_length=None) for file in files)


def dates(column: str, spelling: str = "%Y-%m-%d") -> pl.Expr:
    return pl.col(column).str.to_datetime(spelling)


def after(start: datetime, count: pl.Expr, unit: str) -> pl.Expr:
    return pl.lit(start).dt.offset_by(pl.format("{}" + unit, count))


def m3(folder: Path) -> pl.DataFrame:
    rows = read(*folder.glob("t*.csv*")).join(read(folder / "meta.csv"), on="id")
    months = (pl.col("start_period") - 1 + pl.col("step")) * 12 // pl.col("frequency")
    year = pl.col("start_year").replace(1, M3_UNDATED) + months // 12
    return rows.select("id", time=pl.datetime(year, months % 12 + 1, 1), value="value")


def many(folder: Path) -> pl.DataFrame:
    return read(*folder.glob("*.csv.gz")).select("id", time=dates("date"), value="value")


def single(time: str, value: str, folder: Path, spelling: str = "%Y-%m-%d") -> pl.DataFrame:
    rows = read(*folder.glob("*.csv")).drop_nulls(time)
    return rows.select(id=pl.lit(folder.name), time=dates(time, spelling), value=value)


def taylor(folder: Path) -> pl.DataFrame:
    time = after(datetime(2000, 6, 5), 30 * pl.int_range(pl.len()), "m")
    return read(folder / "taylor.csv").select(id=pl.lit(folder.name), time=time, value="Y")


def orange_juice(folder: Path) -> pl.DataFrame:
    rows = read(folder / "yx.csv.gz").select(
        id=pl.format("store{}_brand{}", "store", "brand"),
        time=after(ORANGE_JUICE_START, pl.col("week"), "w"),
        value=pl.col("logmove").exp().round(),
        price=pl.concat_list(pl.col(r"^price\d+$")).list.get(pl.col("brand") - 1),
        deal="deal",
        feat="feat",
    )
    # A few series lack the last weeks. An empty last row gives all of them the same origin.
    ends = rows.select("id", pl.col("time").max()).unique()
    return rows.join(ends, on=["id", "time"], how="full", coalesce=True)


def stallion(folder: Path) -> pl.DataFrame:
    return read(folder / "stallion.csv.gz").select(
        *STALLION_KNOWN, id=pl.format("{}_{}", "agency", "sku"), time=dates("date"), value="volume"
    )


def bike_sharing(folder: Path) -> pl.DataFrame:
    time = dates("dteday", "%m/%d/%y") + pl.duration(hours="hr")
    return read(folder / "hour.csv.gz").select(*BIKE_KNOWN, id=pl.lit(folder.name), time=time, value="cnt")


def etth1(folder: Path) -> pl.DataFrame:
    """The accuracy table's rows, with each channel as a series."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = read(Path(datasets.etth1(folder, Path(scratch))["data"]["train"]))
    rows = rows.unpivot(index="date", variable_name="id")
    return rows.select("id", time=dates("date", "%Y-%m-%d %H:%M:%S"), value="value")


def m4_hourly(folder: Path) -> pl.DataFrame:
    """M4's files hold no dates, so each series starts at one arbitrary midnight."""
    parts = [read(folder / file) for file in ("Hourly-train.csv.gz", "Hourly-test.csv")]
    rows = pl.concat(part.cast(pl.String).unpivot(index="V1") for part in parts)
    rows = rows.select(id="V1", value=pl.col("value").replace("", None).cast(pl.Float64)).drop_nulls()
    return rows.with_columns(time=after(datetime(2015, 1, 5), pl.int_range(pl.len()).over("id"), "h"))
