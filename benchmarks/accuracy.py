"""Train on public data sets through the command line, and print each test score beside its floor.

The exit status is 1 if any row misses its floor.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
import polars as pl
import yaml

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SEQKIT = Path(sys.executable).with_name("seqkit")
HIGHER_IS_BETTER = {"accuracy"}
LIFE_CAP = 125  # cycles; wear does not show in the sensors any earlier

Json = dict[str, Any]


def japanese_vowels(source: Path, scratch: Path) -> Json:
    data = {split: str(source / f"JapaneseVowels_{split.upper()}.ts") for split in ("train", "test")}
    return {"task": "classification", "data": data, "layers": "lstm(100) → dropout(0.2) → dense"}


def sst2(source: Path, scratch: Path) -> Json:
    data = {"target": "label"}
    for split, suffix in {"train": "train", "validation": "dev", "test": "test"}.items():
        lines = (source / f"stsa.binary.{suffix}").read_text(encoding="utf-8").splitlines()
        data[split] = str(scratch / f"{split}.csv")
        rows = [line.split(" ", 1) for line in lines]
        pl.DataFrame(rows, ["label", "text"], orient="row").write_csv(data[split])
    return {"task": "classification", "data": data}


def cmapss(source: Path, scratch: Path) -> Json:
    columns = ["engine", "cycle", *(f"setting_{n}" for n in (1, 2, 3))]
    columns += [f"sensor_{n}" for n in range(1, 22)]
    engine, cycle = pl.col("engine"), pl.col("cycle")
    to_last_row = cycle.max().over(engine) - cycle
    # Training engines run until they fail. Test engines stop early, and are scored at their last row alone.
    left = dict(enumerate(np.loadtxt(source / "RUL_FD001.txt", dtype=int).tolist(), start=1))
    lives = {"train": to_last_row, "test": pl.when(to_last_row == 0).then(engine.replace_strict(left))}

    data = {"id": "engine", "time": "cycle", "target": "life", "window": 30}
    for split, life in lives.items():
        rows = pl.DataFrame(np.loadtxt(source / f"{split}_FD001.txt.gz"), columns, orient="row")
        rows = rows.cast({"engine": pl.Int64, "cycle": pl.Int64})
        data[split] = str(scratch / f"{split}.csv")
        rows.with_columns(life=life.clip(upper_bound=LIFE_CAP)).write_csv(data[split])
    return {"task": "regression", "data": data}


def taxi_rides(source: Path, scratch: Path) -> Json:
    # It has no official split, so its last steps are the test.
    rides = source / "realKnownCause" / "nyc_taxi.csv"
    return {"task": "forecasting", "data": {"train": str(rides), "horizon": 48}}


def tiny_shakespeare(source: Path, scratch: Path) -> Json:
    return {"task": "text-generation", "data": {"train": str(source / "input.txt"), "test": 0.1}}


@dataclass(frozen=True)
class Row:
    recipe: Callable[[Path, Path], Json]  # from the data set's folder, and one for converted files
    metric: str
    floor: float | None  # the worst acceptable score; None asks only to beat the baseline

    def met(self, score: float, results: list[Json]) -> bool:
        if self.floor is None:
            return all(result["beats_baseline"] for result in results)
        return score >= self.floor if self.metric in HIGHER_IS_BETTER else score <= self.floor


ROWS = {  # by the name of the data set's folder
    "japanese_vowels": Row(japanese_vowels, "accuracy", 0.95),
    "sst2": Row(sst2, "accuracy", 0.78),
    "cmapss_fd001": Row(cmapss, "rmse", 15),
    "nab": Row(taxi_rides, "mae", None),
    "tiny_shakespeare": Row(tiny_shakespeare, "loss", 1.6),
}


def train(recipe: Path, run: Path, settings: list[str]) -> Json:
    command = [SEQKIT, "train", recipe, "--out", run, "--json", *(f"--set={pair}" for pair in settings)]
    start = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"{recipe.stem}: seqkit train ended with exit status {result.returncode}.")
    return json.loads(result.stdout) | {"seconds": time.perf_counter() - start}


def measure(name: str, data: Path, seeds: int, settings: list[str]) -> list[Json]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        recipe = scratch / f"{name}.yaml"
        keys = ROWS[name].recipe(data.resolve() / name, scratch)
        recipe.write_text(yaml.safe_dump(keys, allow_unicode=True), encoding="utf-8")
        each_seed = [[f"train.seed={seed}"] for seed in range(seeds)] if seeds > 1 else [[]]
        return [train(recipe, scratch / f"run-{n}", settings + seed) for n, seed in enumerate(each_seed)]


def summarise(name: str, results: list[Json]) -> dict[str, str]:
    row, baseline = ROWS[name], results[0]["baseline"]
    scores = [result["metrics"][row.metric] for result in results]
    return {
        "Data": name,
        "Measure": row.metric,
        "seqkit": f"{mean(scores):.3f}" + (f" ± {stdev(scores):.3f}" if len(scores) > 1 else ""),
        "Baseline": f"{baseline['metrics'][row.metric]:.3f}, {baseline['name']}",
        "Floor": "beats the baseline" if row.floor is None else str(row.floor),
        "Met": "yes" if row.met(mean(scores), results) else "no",
        "Seconds": f"{mean(result['seconds'] for result in results):.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="a folder with a subfolder for each row")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="average over seeds 0 to N - 1")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed to seqkit")
    options = parser.parse_intermixed_args()
    names = options.rows or list(ROWS)
    for name in names:
        if name not in ROWS:
            parser.error(f'unknown row "{name}". Choose from {", ".join(ROWS)}.')
        if not (options.data / name).is_dir():
            parser.error(f"{options.data / name} is not a folder. Give the data's place with --data.")

    table = [summarise(name, measure(name, options.data, options.seeds, options.set)) for name in names]
    for cells in [table[0].keys(), ["---"] * len(table[0]), *(line.values() for line in table)]:
        print(f"| {' | '.join(cells)} |")
    sys.exit(any(line["Met"] == "no" for line in table))


if __name__ == "__main__":
    main()
