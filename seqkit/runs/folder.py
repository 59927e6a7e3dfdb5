"""The files of a run folder. None is a pickle or code, so opening a stranger's run executes nothing."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from seqkit.data.media import MediaEncoding
from seqkit.data.spans import Array
from seqkit.errors import UserError
from seqkit.runs.graph import OnnxGraph
from seqkit.runs.places import MANIFEST, find_run
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.baselines.storage import load_baseline
from seqkit.tasks.registry import task_named
from seqkit.version import __version__

FORMAT = 1

RECIPE = "recipe.yaml"
KERAS_MODEL = "model.keras"
ONNX_MODEL = "model.onnx"
BACKBONE = "backbone.onnx"
NETWORKS = (ONNX_MODEL, "decoder.onnx", "step.onnx")
GRAPHS = (*NETWORKS, BACKBONE)
BASELINE = "baseline.npz"
METRICS = "metrics.json"
HISTORY = "history.csv"
REPORT = "report.html"
TRIALS = "trials.csv"
LAST_ROWS = "last_rows.parquet"
LEARNED = "learned.npy"
TEXTS = (RECIPE, METRICS, HISTORY)
SEALED = (KERAS_MODEL, *GRAPHS, BASELINE, LAST_ROWS, LEARNED, *TEXTS)  # they only make sense together
FILES = (*SEALED, MANIFEST, REPORT, TRIALS)

_SOURCES = re.compile(rb"^  (train|validation|test): .*", re.MULTILINE)  # data may move, and be named anew


def seal(folder: Path, task: Task, **facts: Any) -> None:
    """Writes the manifest, which ties the vocabularies and labels to these very weights."""
    fitted = TypeAdapter(type(task)).dump_python(task, mode="json")
    digests = {name: _digest(folder / name) for name in SEALED if (folder / name).exists()}
    manifest = {
        "format": FORMAT,
        "seqkit": __version__,
        "task": task.name,
        **facts,
        "graphs": [name for name in GRAPHS if name in digests],
        "sha256": digests,
        "fitted": fitted,
    }
    write_json(folder / MANIFEST, manifest | {"seal": _json_digest(manifest)})


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class RunFolder:
    path: Path
    task: Task
    manifest: dict[str, Any]

    @classmethod
    def open(cls, run: Path) -> Self:
        path = find_run(run)
        manifest = _manifest(path)
        try:
            task = TypeAdapter(task_named(manifest["task"])).validate_python(manifest["fitted"])
        except (UserError, ValueError):  # it is as it was written, with a task or a field that came later
            problem = f"this run is from seqkit {manifest['seqkit']}, and {__version__} cannot read it."
            raise UserError(f"{problem} Upgrade seqkit.", str(path)) from None
        digests = manifest["sha256"]
        for name in (name for name in SEALED if name in digests):
            if not (path / name).is_file():
                raise damaged(path / name, "missing")
            if _digest(path / name) != digests[name]:
                raise damaged(path / name, f"cut short, edited or not the one that its {MANIFEST} names")
        if isinstance(task.encoding, MediaEncoding) and BACKBONE in digests:
            task.encoding.use_backbone((path / BACKBONE).read_bytes)
        return cls(path, task, manifest)

    @cached_property
    def graph(self) -> OnnxGraph:
        files = [self.path / name for name in NETWORKS if name in self.manifest["sha256"]]
        return OnnxGraph({file.stem: file.read_bytes() for file in files})

    @cached_property
    def baseline(self) -> Baseline:
        return load_baseline(self.path / BASELINE)

    @property
    def metrics(self) -> dict[str, Any]:
        return {"run": str(self.path), **json.loads((self.path / METRICS).read_bytes())}

    @property
    def last_rows(self) -> pl.DataFrame | None:
        kept = LAST_ROWS in self.manifest["sha256"]
        return pl.read_parquet((self.path / LAST_ROWS).read_bytes()) if kept else None

    @property
    def learned(self) -> Array:
        """A fingerprint of each example that the weights have met, in this run or those before it."""
        return np.asarray(np.load(self.path / LEARNED))


def _manifest(path: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            problem = f"this run is in format {manifest['format']}, and this seqkit reads up to {FORMAT}."
            raise UserError(f"{problem} Upgrade seqkit.", str(path))
        if manifest.pop("seal") != _json_digest(manifest):
            raise damaged(path / MANIFEST, "edited")
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged(path / MANIFEST, "cut short or edited") from None
    return manifest


def _digest(path: Path) -> str:
    if path.name in TEXTS:  # git may change their line ends
        text = path.read_bytes().replace(b"\r\n", b"\n")
        return hashlib.sha256(_SOURCES.sub(rb"\1", text) if path.name == RECIPE else text).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _json_digest(content: Any) -> str:
    """Of the values, so that an editor or git may change the file's spacing and line ends."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def damaged(file: Path, how: str) -> UserError:
    return UserError(f"this file of the run is {how}. Restore the whole folder, or train again.", str(file))
