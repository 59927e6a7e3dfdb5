"""Generated data of any size. Each function writes it to a folder, and gives its recipe."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from commands import Json

COLUMNS, WINDOW = 14, 200
STEPS, FEATURES = 256, 16  # of an example in `array`


def sensors(folder: Path, rows: int, task: str) -> Json:
    """A row a minute, of 14 noisy waves."""
    random, minutes = np.random.default_rng(0), np.arange(rows)
    start = datetime(2020, 1, 1)
    times = pl.datetime_range(start, start + timedelta(minutes=rows - 1), "1m", eager=True)
    waves = {f"s{at}": np.sin(minutes / (20 + at)) + random.normal(0, 0.1, rows) for at in range(COLUMNS)}
    frame = pl.DataFrame({"time": times, **waves})
    keys: Json = {"train": "data.csv", "window": WINDOW}
    if task == "forecasting":
        keys["horizon"] = 24
    elif task != "anomaly-detection":
        target = pl.col("s0").rolling_mean(10, min_samples=1)
        frame = frame.with_columns(y=target > 0 if task == "classification" else target)
        keys["target"] = "y"
    frame.write_csv(folder / "data.csv", float_precision=4)
    return {"task": task, "data": keys}


def shops(folder: Path, series: int) -> Json:
    """Sixty days of each, with a weekly pattern."""
    random = np.random.default_rng(0)
    shop, day = np.divmod(np.arange(series * 60), 60)
    units = random.uniform(10, 100, series)[shop] * (1 + day % 7 / 7) + random.normal(size=len(day))
    frame = pl.DataFrame({"shop": shop, "day": np.datetime64("2024-01-01") + day, "units": units})
    frame.write_csv(folder / "data.csv", float_precision=2)
    return {"task": "forecasting", "data": {"train": "data.csv", "id": "shop", "horizon": 7, "window": 14}}


def recordings(folder: Path, count: int, length: int, classes: int = 4, longest: int = 0) -> Json:
    """A row for each step. A recording's level tells its class, and the first has `longest` more steps."""
    random = np.random.default_rng(0)
    case = np.repeat(np.arange(count), length + longest * (np.arange(count) == 0))
    label = case % classes
    steps = random.normal(size=(classes, 3))[label] + random.normal(0, 0.3, (len(case), 3))
    frame = pl.DataFrame(steps, ["a", "b", "c"]).with_columns(case=case, label=label)
    frame.write_csv(folder / "data.csv", float_precision=3)
    return {"task": "classification", "data": {"train": "data.csv", "id": "case", "target": "label"}}


def array(folder: Path, size: int) -> Json:
    """`size` bytes of float64 with some values missing, written a piece at a time."""
    random, count = np.random.default_rng(0), size // (STEPS * FEATURES * 8)
    labels = random.integers(4, size=count)
    with (folder / "x.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (count, STEPS, FEATURES)}
        np.lib.format.write_array_header_1_0(file, header)
        for some in np.array_split(labels, -(-count // 1000)):
            piece = random.random((len(some), STEPS, FEATURES))
            piece[np.arange(len(some)), :, some] += 0.2
            piece[::50, 7, 3] = np.nan
            piece.tofile(file)
    np.save(folder / "y.npy", labels)
    return {"task": "classification", "data": {"train": {"inputs": "x.npy", "target": "y.npy"}}}
