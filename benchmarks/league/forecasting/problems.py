"""The forecasting problems, and the origins at which each is forecast."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from league.forecasting import readers
from league.forecasting.readers import m3, many, single
from league.forecasting.scores import naive_error

SEASONS = {"1y": [], "1q": [4], "1mo": [12], "1w": [52], "1d": [7, 365], "1h": [24, 168], "30m": [48, 336]}
KEYS = ["id", "time", "value"]


@dataclass(frozen=True)
class Problem:
    group: str
    read: Callable[[Path], pl.DataFrame]
    step: str
    horizon: int
    origins: int = 1  # in each series; the last forecasts its final rows
    stride: int | None = None  # between origins; by default the horizon
    parent: str = "forecasts"


@dataclass(frozen=True, eq=False)
class Case:
    """One series at one origin. Its rows are on a regular grid, with nulls in the gaps."""

    series: str
    held_back: int  # rows from the origin to the end of the series
    history: pl.DataFrame
    future: pl.DataFrame  # without `value`
    truth: np.ndarray
    scale: float

    @property
    def known(self) -> list[str]:
        return [column for column in self.history.columns if column not in KEYS]


one_series = partial(Problem, "single", origins=4)
PROBLEMS = {
    "m3_yearly": Problem("many", m3, "1y", 6),
    "m3_quarterly": Problem("many", m3, "1q", 8),
    "m3_monthly": Problem("many", m3, "1mo", 18),
    "hospital": Problem("many", many, "1mo", 12),
    "carparts": Problem("many", many, "1mo", 12),
    "nn5_daily": Problem("many", many, "1d", 56),
    "ausbeer": one_series(partial(single, "date", "Y"), "1q", 8),
    "woolyrnq": one_series(partial(single, "date", "Y"), "1q", 8),
    "wineind": one_series(partial(single, "date", "Y"), "1mo", 12),
    "monthly_milk": one_series(partial(single, "Month", "Pounds per cow", spelling="%Y-%m"), "1mo", 12),
    "retail_sales": one_series(partial(single, "ds", "y"), "1mo", 12),
    "us_gasoline": one_series(partial(single, "Week", "Gasoline", spelling="%m/%d/%Y"), "1w", 8),
    "pedestrians_covid": one_series(partial(single, "ds", "y"), "1d", 30),
    "peyton_manning": one_series(partial(single, "ds", "y"), "1d", 30),
    "taylor": one_series(readers.taylor, "30m", 48),
    "orange_juice": Problem("known", readers.orange_juice, "1w", 8),
    "stallion": Problem("known", readers.stallion, "1mo", 6),
    "bike_sharing": Problem("known", readers.bike_sharing, "1h", 24, origins=30),
    "m4_hourly": Problem("long", readers.m4_hourly, "1h", 48, parent=""),
    # A prime stride spreads the origins over the hours and weekdays of the 2,880 test rows.
    "etth1": Problem("long", readers.etth1, "1h", 96, origins=10, stride=293, parent=""),
}


def load_series(problem: Problem, folder: Path, sample: int | None) -> list[pl.DataFrame]:
    rows = problem.read(folder).cast({"id": pl.String}).sort("id", "time")
    rows = rows.select("id", "time", pl.exclude("id", "time").cast(pl.Float64))
    series = rows.partition_by("id")
    if sample:
        chosen = np.random.default_rng(0).permutation(len(series))[:sample]
        series = [series[at] for at in sorted(chosen)]
    return [one.upsample("time", every=problem.step).fill_null(one["id"][0]) for one in series]


def held_back(problem: Problem, development: bool) -> list[int]:
    """Return how far from the end of a series each origin lies, the earliest first."""
    first = problem.origins if development else 0
    stride = problem.stride or problem.horizon
    return [problem.horizon + stride * nth for nth in reversed(range(first, first + problem.origins))]


def load_cases(name: str, data: Path, development: bool, sample: int | None = None) -> list[Case]:
    """Return the cases that can be scored: those with a true value, and a history that varies."""
    problem, cases = PROBLEMS[name], []
    for rows in load_series(problem, data / problem.parent / name, sample):
        # Every side needs the known inputs of each step ahead, so a gap there repeats the step before.
        filled = rows.with_columns(pl.exclude(KEYS).forward_fill())
        for back in held_back(problem, development):
            history, future = rows.head(-back), filled.slice(-back, problem.horizon)
            scale = naive_error(history["value"].to_numpy(), SEASONS[problem.step])
            if scale > 0 and future["value"].count():
                truth = future["value"].to_numpy()
                cases.append(Case(rows["id"][0], back, history, future.drop("value"), truth, scale))
    return cases


def digest(cases: list[Case]) -> str:
    shapes = [(case.series, case.held_back, len(case.history), len(case.truth), case.known) for case in cases]
    return hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]
