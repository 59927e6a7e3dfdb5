"""Train on public data sets through the command line, and print each test score beside its floor and target.

The exit status is 1 if any row misses a floor.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
import polars as pl
import yaml

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SEQKIT = Path(sys.executable).with_name("seqkit")
COLUMNS = ["Data", "Measure", "seqkit", "Baseline", "Published", "Floor", "Target", "Met", "Seconds"]
PERCENT = {"accuracy", "coverage"}
SMALL_SET_SEEDS = 3

Json = dict[str, Any]
Recipe = Callable[[Path, Path], Json]  # from the data set's folder, and one for converted files


def archive(name: str, source: Path, scratch: Path) -> Json:
    data = {split: str(source / f"{name}_{split.upper()}.ts") for split in ("train", "test")}
    return {"task": "classification", "data": data}


def plain_lstm(source: Path, scratch: Path) -> Json:
    return archive("JapaneseVowels", source, scratch) | {"layers": "lstm(100) → dropout(0.2) → dense"}


def splice(source: Path, scratch: Path) -> Json:
    # The default split keeps identical sequences on one side.
    keys = {"columns": ["class", "name", "bases"], "target": "class", "inputs": "bases"}
    return {"task": "classification", "data": {"train": str(source / "splice.data"), **keys}}


def sst2(source: Path, scratch: Path) -> Json:
    suffixes = {"train": "train", "validation": "dev", "test": "test"}
    files = {split: str(source / f"stsa.binary.{suffix}") for split, suffix in suffixes.items()}
    return {"task": "classification", "data": {**files, "columns": ["label", "text"], "target": "label"}}


def cmapss(source: Path, scratch: Path) -> Json:
    # Training engines run until they fail. Test engines stop early, and are scored at their last row alone.
    test = {"inputs": str(source / "test_FD001.txt.gz"), "target": str(source / "RUL_FD001.txt")}
    keys = {"id": "column_1", "time": "column_2", "target": "remaining(125)", "window": 30}
    return {"task": "regression", "data": {"train": str(source / "train_FD001.txt.gz"), "test": test, **keys}}


def etth1(source: Path, scratch: Path) -> Json:
    # Published figures use 12, 4 and 4 months of 30 days, in units of the first part's spread.
    rows, values = pl.read_csv(source / "ETTh1.csv.gz").head(14_400), pl.exclude("date")
    first, path = values.head(8640), scratch / "etth1.csv"
    rows.with_columns((values - first.mean()) / first.std(ddof=0)).write_csv(path)
    data = {"train": str(path), "validation": 2880, "test": 2880, "horizon": 96}
    return {"task": "forecasting", "data": data}


def m4_hourly(source: Path, scratch: Path) -> Json:
    files = {"train": str(source / "Hourly-train.csv.gz"), "test": str(source / "Hourly-test.csv")}
    return {"task": "forecasting", "data": {**files, "layout": "wide", "horizon": 48}}


def tiny_shakespeare(source: Path, scratch: Path) -> Json:
    return {"task": "text-generation", "data": {"train": str(source / "input.txt"), "test": 0.1}}


def one_series(file: str, horizon: int, source: Path, scratch: Path) -> Json:
    # These have no official split, so their last steps are the test.
    return {"task": "forecasting", "data": {"train": str(source / file), "horizon": horizon}}


@dataclass(frozen=True)
class Band:
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"


@dataclass(frozen=True)
class Rival:
    """Another forecast's error, which has to be beaten and not merely equalled."""

    error: float
    name: str

    def __str__(self) -> str:
        return f"below {self.error:.3f}, {self.name}"


Bound = float | Band | Rival | None


@dataclass(frozen=True)
class Measure:
    metric: str
    floor: Bound = None
    target: Bound = None
    published: str = ""

    def of(self, metrics: Json) -> float:
        if self.metric == "mse":
            return metrics["rmse"] ** 2
        return metrics[self.metric] * (100 if self.metric in PERCENT else 1)

    def meets(self, score: float, bound: Bound) -> bool:
        if bound is None:
            return False
        if isinstance(bound, Rival):
            return score < bound.error
        score = round(score, 6)  # 147 right out of 150 must not fall short of 98 by a rounding error
        if isinstance(bound, Band):
            return bound.low <= score <= bound.high
        return score >= bound if self.metric == "accuracy" else score <= bound


@dataclass(frozen=True)
class Row:
    recipe: Recipe
    measures: list[Measure]
    small: bool = False  # one seed says little about a small set
    seasons: tuple[int, ...] = ()  # if given, the best seasonal naive forecast sets the floor of `mae`
    folder: str | None = None  # by default, the row's name


COVERAGE = Measure("coverage", Band(84, 96), Band(88, 92))
FORECAST = [Measure("mae"), COVERAGE]
ROWS = {
    "japanese_vowels": Row(
        partial(archive, "JapaneseVowels"), [Measure("accuracy", 98.3, 99.4, "99.3")], small=True
    ),
    "japanese_vowels_lstm": Row(plain_lstm, [Measure("accuracy", 95)], small=True, folder="japanese_vowels"),
    "gunpoint": Row(partial(archive, "GunPoint"), [Measure("accuracy", 98, 100, "100")], small=True),
    "italy_power_demand": Row(
        partial(archive, "ItalyPowerDemand"), [Measure("accuracy", 95.5, 96.5, "96.3")], small=True
    ),
    "splice": Row(splice, [Measure("accuracy", 95, 96.5)], small=True),
    "sst2": Row(sst2, [Measure("accuracy", 80.5, 83.6, "83.5")]),
    "cmapss_fd001": Row(cmapss, [Measure("rmse", 13.5, 12.0, "LSTM 16.14, CNN 12.61")], small=True),
    "etth1": Row(etth1, [Measure("mse", 0.382, 0.365, "0.375"), COVERAGE]),
    "m4_hourly": Row(
        m4_hourly, [Measure("smape", 9.3, 8.5, "9.328"), Measure("mase", 0.92, 0.85, "0.893"), COVERAGE]
    ),
    "tiny_shakespeare": Row(tiny_shakespeare, [Measure("loss", 1.5, 1.46, "1.47")]),
    "airline": Row(partial(one_series, "airline-passengers.csv", 12), FORECAST, small=True, seasons=(12,)),
    "daily_min_temperatures": Row(
        partial(one_series, "daily-min-temperatures.csv", 7), FORECAST, seasons=(365,)
    ),
    "taxi_rides": Row(
        partial(one_series, "realKnownCause/nyc_taxi.csv", 48), FORECAST, seasons=(48, 336), folder="nab"
    ),
}


def seqkit(*arguments: str | Path) -> bytes:
    result = subprocess.run([SEQKIT, *arguments], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"seqkit {arguments[0]} {arguments[1]} ended with exit status {result.returncode}.")
    return result.stdout


def train(recipe: Path, run: Path, settings: list[str]) -> Json:
    start = time.perf_counter()
    output = seqkit("train", recipe, "--out", run, "--json", *(f"--set={pair}" for pair in settings))
    return json.loads(output) | {"seconds": time.perf_counter() - start}


def seasonal_naive(file: Path, answers: pl.DataFrame, season: int) -> Rival:
    """The MAE of repeating the last season before each origin, over the steps that `answers` forecast."""
    times, values = pl.read_csv(file).get_columns()
    answers = answers.drop_nulls(f"{values.name}_true")
    at = np.searchsorted(np.array(times.to_list(), "datetime64[s]"), answers[times.name].to_numpy())
    back = season * np.ceil(answers["step"].to_numpy() / season).astype(int)
    errors = answers[f"{values.name}_true"].to_numpy() - values.to_numpy()[at - back]
    return Rival(float(np.abs(errors).mean()), f"seasonal naive ({season} steps)")


def run_row(name: str, source: Path, seeds: int, settings: list[str]) -> list[dict[str, str]]:
    """A line of the table for each of the row's measures."""
    row, measures = ROWS[name], list(ROWS[name].measures)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        recipe, keys = scratch / f"{name}.yaml", row.recipe(source, scratch)
        recipe.write_text(yaml.safe_dump(keys, allow_unicode=True), encoding="utf-8")
        runs = [scratch / f"run-{seed}" for seed in range(seeds)]
        each_seed = [[f"train.seed={seed}"] for seed in range(seeds)] if seeds > 1 else [[]]
        results = [train(recipe, run, settings + seed) for run, seed in zip(runs, each_seed, strict=True)]
        if row.seasons:  # the seed does not move the split, so one run gives every run's origins
            seqkit("evaluate", runs[0], "-o", scratch / "answers.parquet")
            answers = pl.read_parquet(scratch / "answers.parquet")
            naive = [seasonal_naive(Path(keys["data"]["train"]), answers, season) for season in row.seasons]
            baseline = Rival(results[0]["baseline"]["metrics"]["mae"], "the baseline")
            measures[0] = replace(measures[0], floor=min(naive, key=lambda one: one.error), target=baseline)
    return [summarise(name, measure, results) for measure in measures]


def summarise(name: str, measure: Measure, results: list[Json]) -> dict[str, str]:
    scores = [measure.of(result["metrics"]) for result in results]
    score, baseline = mean(scores), results[0]["baseline"]
    digits = 2 if measure.metric in PERCENT else 3
    # A baseline gives no interval.
    beside = (
        "" if measure is COVERAGE else f"{measure.of(baseline['metrics']):.{digits}f}, {baseline['name']}"
    )
    best_met = "target" if measure.meets(score, measure.target) else "floor"
    return {
        "Data": name,
        "Measure": measure.metric,
        "seqkit": f"{score:.{digits}f}" + (f" ± {stdev(scores):.{digits}f}" if len(scores) > 1 else ""),
        "Baseline": beside,
        "Published": measure.published,
        "Floor": str(measure.floor),
        "Target": str(measure.target or ""),
        "Met": best_met if measure.meets(score, measure.floor) else "no",
        "Seconds": f"{mean(result['seconds'] for result in results):.0f}",
    }


def show(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="a folder with a subfolder for each data set")
    seeds_help = f"average over seeds 0 to N - 1; by default {SMALL_SET_SEEDS} for small sets, else 1"
    parser.add_argument("--seeds", type=int, metavar="N", help=seeds_help)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to seqkit")
    options = parser.parse_intermixed_args()
    if options.seeds is not None and options.seeds < 1:
        parser.error("--seeds must be at least 1.")
    sources = {}
    for name in options.rows or ROWS:
        if name not in ROWS:
            parser.error(f'unknown row "{name}". Choose from {", ".join(ROWS)}.')
        sources[name] = options.data.resolve() / (ROWS[name].folder or name)
        if not sources[name].is_dir():
            parser.error(f"{sources[name]} is not a folder. Give the data's place with --data.")

    show(COLUMNS)
    show(["---"] * len(COLUMNS))
    missed = False
    for name, source in sources.items():
        seeds = options.seeds or (SMALL_SET_SEEDS if ROWS[name].small else 1)
        for line in run_row(name, source, seeds, options.set):
            show(line[column] for column in COLUMNS)
            missed |= line["Met"] == "no"
    sys.exit(missed)


if __name__ == "__main__":
    main()
