"""The rows of the accuracy table in which known inputs must beat the same recipe without them."""

from functools import partial
from pathlib import Path

import polars as pl
from commands import Json
from measures import BASELINE, Control, Measure, Row

HORIZONS = {"orange_juice": 8, "stallion": 6}


def demand(name: str, known: bool, source: Path, scratch: Path) -> Json:
    from league.forecasting import readers  # which imports the table's other rows

    rows: pl.DataFrame = getattr(readers, name)(source)
    keys = {"id": "id", "time": "time", "target": "value", "horizon": HORIZONS[name]}
    inputs = rows.drop("id", "time", "value").columns if known else []
    rows.select("id", "time", "value", *inputs).write_parquet(file := scratch / f"{name}_{known}.parquet")
    return {"task": "forecasting", "data": {"train": str(file), **keys, "known": inputs}}


KNOWN_INPUT_ROWS = {
    name: Row(
        partial(demand, name, True),
        [Measure("mae", BASELINE)],
        folder=f"forecasts/{name}",
        control=Control("no known inputs", partial(demand, name, False)),
    )
    for name in HORIZONS
}
