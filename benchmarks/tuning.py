"""The rows that ask whether a search improves on a deliberately poor recipe."""

import json
import time
from functools import partial
from pathlib import Path

import yaml
from commands import Json, seqkit
from measures import Control, Measure, Recipe, Row

TRIALS = 20


def poor(task: str, data: Json, **train: int) -> Json:
    """Too narrow, with too much dropout, and too slow to learn."""
    keys = {"learning_rate": 1e-4, "batch_size": 64, **train}
    return {"task": task, "data": data, "layers": "lstm(4) → dropout(0.6) → dense", "train": keys}


def vowels(source: Path, scratch: Path) -> Json:
    data = {split: str(source / f"JapaneseVowels_{split.upper()}.ts") for split in ("train", "test")}
    return poor("classification", data, epochs=20)


def engines(source: Path, scratch: Path) -> Json:
    test = {"inputs": str(source / "test_FD001.txt.gz"), "target": str(source / "RUL_FD001.txt")}
    keys = {"id": "column_1", "time": "column_2", "target": "remaining(125)", "window": 30}
    data = {"train": str(source / "train_FD001.txt.gz"), "test": test, **keys}
    return poor("regression", data, epochs=6, epoch_size=2000)


def rides(source: Path, scratch: Path) -> Json:
    data = {"train": str(source / "realKnownCause/nyc_taxi.csv"), "window": 48, "horizon": 12}
    return poor("forecasting", data, epochs=6, epoch_size=2000)


def tuned(recipe: Recipe, source: Path, scratch: Path, settings: list[str]) -> Json:
    path, start = scratch / "poor.yaml", time.perf_counter()
    path.write_text(yaml.safe_dump(recipe(source, scratch), allow_unicode=True), encoding="utf-8")
    output = seqkit("tune", path, f"--trials={TRIALS}", "--json", *(f"--set={pair}" for pair in settings))
    return json.loads(output) | {"seconds": time.perf_counter() - start}


def row(recipe: Recipe, metric: str, folder: str) -> Row:
    control = Control("the poor recipe", recipe)
    return Row(None, [Measure(metric)], folder=folder, control=control, instead=partial(tuned, recipe))


TUNING_ROWS = {
    "tuned_classification": row(vowels, "accuracy", "japanese_vowels"),
    "tuned_regression": row(engines, "rmse", "cmapss_fd001"),
    "tuned_forecasting": row(rides, "mae", "nab"),
}
