"""Monthly sales of car parts, most of them 0: trained without the last 12 months, and scored on them."""

import time
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
from commands import Json, seqkit, train

HORIZON = 12
ALPHA = 0.1


def croston(sales: np.ndarray) -> float:
    """Croston's method as published: the smoothed size of a sale over the smoothed interval."""
    months = np.flatnonzero(sales)
    if not len(months):
        return 0.0
    state, *others = np.column_stack([sales[months], np.diff(months, prepend=-1)])
    for sale in others:
        state = state + ALPHA * (sale - state)
    return float(state[0] / state[1])


def rmsse(forecast: np.ndarray, past: np.ndarray, truth: np.ndarray) -> float:
    """The mean over the parts whose past varies, each scaled by the naive forecast's error in that past."""
    scale = np.square(np.diff(past)).mean(axis=1)
    return float(np.sqrt(np.square(forecast - truth).mean(axis=1)[scale > 0] / scale[scale > 0]).mean())


def measure(source: Path, scratch: Path, settings: list[str]) -> Json:
    """Only the parts that are recorded in every month count. `rmsse_ratio` is to the better simple method."""
    start, rows = time.perf_counter(), pl.read_csv(source / "carparts.csv.gz").drop_nulls()
    months = rows["date"].unique().sort()
    rows = rows.filter(pl.len().over("id") == len(months)).sort("id", "date")
    rows.filter(pl.col("date") < months[-HORIZON]).write_csv(scratch / "past.csv")
    data = f"{{train: past.csv, id: id, time: date, horizon: {HORIZON}}}"
    (scratch / "recipe.yaml").write_text(f"task: forecasting\ndata: {data}\n")
    train(scratch / "recipe.yaml", scratch / "run", settings)
    forecast = (
        pl.read_csv(BytesIO(seqkit("predict", scratch / "run")))["value"].to_numpy().reshape(-1, HORIZON)
    )
    past, truth = np.split(rows["value"].to_numpy().reshape(-1, len(months)), [-HORIZON], axis=1)
    levels = {"mean": past.mean(axis=1), "Croston's method": np.array([croston(part) for part in past])}
    simple = {name: _scores(level[:, None].repeat(HORIZON, 1), past, truth) for name, level in levels.items()}
    name = min(simple, key=lambda name: simple[name]["rmsse"])
    ours = _scores(forecast, past, truth)
    return {
        "metrics": ours | {"rmsse_ratio": ours["rmsse"] / simple[name]["rmsse"]},
        "baseline": {"name": name, "metrics": simple[name] | {"rmsse_ratio": 1.0}},
        "seconds": time.perf_counter() - start,
    }


def _scores(forecast: np.ndarray, past: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {"total_ratio": float(forecast.sum() / truth.sum()), "rmsse": rmsse(forecast, past, truth)}
