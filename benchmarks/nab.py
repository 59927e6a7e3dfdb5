"""Three series of the Numenta Anomaly Benchmark, each trained on what precedes its first window."""

import json
import time
from datetime import datetime
from io import BytesIO
from pathlib import Path

import polars as pl
from commands import Json, seqkit, train


def measure(source: Path, scratch: Path, settings: list[str]) -> Json:
    """`windows` is how many hold an alarm. `flagged` is the share of alarms in the other unseen steps."""
    start, found, false_alarms, others = time.perf_counter(), {}, 0, 0
    for name, ends in json.loads((source / "combined_windows.json").read_text(encoding="utf-8")).items():
        windows = [[datetime.fromisoformat(end) for end in window] for window in ends]
        series, folder = source / name, scratch / Path(name).stem
        first = min(begin for begin, _ in windows)
        folder.mkdir(parents=True)
        pl.read_csv(series, try_parse_dates=True).filter(pl.col("timestamp") < first).write_csv(
            folder / "past.csv"
        )
        (folder / "recipe.yaml").write_text("task: anomaly-detection\ndata:\n  train: past.csv\n")
        train(folder / "recipe.yaml", folder / "run", settings)
        answers = pl.read_csv(BytesIO(seqkit("predict", folder / "run", series)), try_parse_dates=True)
        inside = [pl.col("timestamp").is_between(begin, end) for begin, end in windows]
        found[folder.name] = [answers.filter(window)["anomaly"].any() for window in inside]
        outside = answers.filter(pl.col("timestamp") >= first, ~pl.any_horizontal(inside))["anomaly"]
        false_alarms, others = false_alarms + int(outside.sum()), others + len(outside)
    return {
        "task": "anomaly-detection",
        "metrics": {"windows": sum(map(sum, found.values())), "flagged": false_alarms / others},
        "metric": "windows",
        "found": found,
        "seconds": time.perf_counter() - start,
    }
