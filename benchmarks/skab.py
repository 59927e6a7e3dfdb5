"""The Skoltech Anomaly Benchmark: each file is trained on its first rows, and scored on the others.

The defaults were chosen on the `valve1` files, so those are left out. All the files train in this process,
since loading TensorFlow takes longer than one of them does.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from commands import Json
from measures import Measure

HELD_OUT = ("valve2", "other")
TRAINING_ROWS = 400
VARIANCE_KEPT = 0.85  # by the principal components
TARGET_GAIN = 5  # points of F1 over the best rival


def z_score(z: np.ndarray) -> np.ndarray:
    return np.abs(z).max(axis=1)


def pca_residual(z: np.ndarray) -> np.ndarray:
    from sklearn.decomposition import PCA

    pca = PCA(VARIANCE_KEPT).fit(z[:TRAINING_ROWS])
    return np.linalg.norm(z - pca.inverse_transform(pca.transform(z)), axis=1)


def isolation_forest(z: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import IsolationForest

    return -IsolationForest(random_state=0).fit(z[:TRAINING_ROWS]).score_samples(z)


# A limit is a multiple of the 99th percentile in training: from 0.8 to 2, that with the best F1 on `valve1`.
RIVALS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "z-score": (z_score, 1.0),
    "PCA residual": (pca_residual, 0.8),
    "isolation forest": (isolation_forest, 0.95),
}


def rival_ratios(method: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Each row's score over the 99th percentile in training, smoothed by the median of the last five."""
    past = values[:TRAINING_ROWS]
    scores = method((values - past.mean(axis=0)) / np.where(past.std(axis=0), past.std(axis=0), 1))
    scores = pl.Series(scores).rolling_median(5, min_samples=1).to_numpy()
    return scores / np.quantile(scores[:TRAINING_ROWS], 0.99)


def pooled(flagged: np.ndarray, actual: np.ndarray) -> Json:
    """Step by step, with no point adjustment. `flagged` is the share of normal steps with an alarm."""
    f1 = 2 * (flagged & actual).sum() / (flagged.sum() + actual.sum())
    return {"f1": float(f1), "flagged": float(flagged[~actual].mean())}


def measure(source: Path, scratch: Path, settings: list[str]) -> Json:
    import seqkit

    start, keys = time.perf_counter(), dict[str, Json]()
    for key, _, value in (pair.partition("=") for pair in settings):
        section, _, name = key.partition(".")
        keys[section] = (
            keys.get(section, {}) | {name: yaml.safe_load(value)} if name else yaml.safe_load(value)
        )
    frames = []
    for at, file in enumerate(sorted(file for part in HELD_OUT for file in (source / part).glob("*.csv"))):
        rows = pl.read_csv(file, separator=";")
        readings = rows.drop("anomaly", "changepoint")
        data = {"train": readings[:TRAINING_ROWS], "test": 0} | keys.get("data", {})
        with warnings.catch_warnings(action="ignore", category=seqkit.SeqkitWarning):
            run = seqkit.train(keys | {"task": "anomaly-detection", "data": data}, scratch / str(at))
            flags = {"actual": rows["anomaly"] > 0, "seqkit": run.predict(readings)["anomaly"]}
        values = readings.drop("datetime").to_numpy()
        rivals = {name: rival_ratios(method, values) > limit for name, (method, limit) in RIVALS.items()}
        frames.append(pl.DataFrame(flags | rivals)[TRAINING_ROWS:])
    actual, *methods = pl.concat(frames).get_columns()
    scores = {column.name: pooled(column.to_numpy(), actual.to_numpy()) for column in methods}
    for name, score in scores.items():
        print(f"skab, {name}: F1 {score['f1']:.1%}, false alarms {score['flagged']:.1%}", file=sys.stderr)
    ours, name = scores.pop("seqkit"), max(RIVALS, key=lambda rival: scores[rival]["f1"])
    f1, flagged = (round(100 * scores[name][metric], 2) for metric in ("f1", "flagged"))
    return {
        "task": "anomaly-detection",
        "metrics": ours,
        "metric": "f1",
        "baseline": {"name": name, "metrics": scores[name]},
        "measures": [Measure("f1", f1, round(f1 + TARGET_GAIN, 2)), Measure("flagged", flagged)],
        "seconds": time.perf_counter() - start,
    }
