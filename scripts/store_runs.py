"""Stores a tiny run of each task in tests/stored/format-N, for every later version to open.

Run it when `FORMAT` has been raised. The runs of a format that has been released must never change.
"""

import gzip
import json
import runpy
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path

import seqkit
from seqkit.runs import folder
from seqkit.tasks.registry import TASKS

TESTS = Path(__file__).resolve().parent.parent / "tests"
TOYS = runpy.run_path(str(TESTS / "conftest.py"))["TOYS"]
TRAINING = {"batch_size": 16, "learning_rate": 0.03, "patience": None}
SEAL_ADDS = ("format", "seqkit", "task", "graphs", "sha256", "fitted")


def store(task: str, scratch: Path, place: Path) -> None:
    keys = TOYS[task](scratch, other_test=False)
    keys["layers"] = "lstm(4) → dense"
    keys["train"] |= TRAINING
    if "decoder" in keys:
        keys["decoder"] = "embedding(4) → lstm(4) → attention → dense"
    elif task != "text-generation":
        keys["head"] = {"ensemble": 1}
    (scratch / "toy.yaml").write_text(json.dumps(keys), encoding="utf-8")
    seqkit.train(scratch / "toy.yaml", place / "run")
    _make_portable(place / "run", scratch)

    data = place / f"{keys['data']['train']}.gz"
    data.write_bytes(gzip.compress((scratch / data.stem).read_bytes(), mtime=0))
    options = {"prompt": "the ", "top_k": 1, "length": 30} if task == "text-generation" else {}
    run = seqkit.load(place / "run")
    run.predict(None if options else data, **options).write_parquet(place / "answers.parquet")
    scores = run.evaluate(data)
    expected = {"file": data.name, "options": options}
    expected |= {name: scores[name] for name in ("metric", "metrics", "baseline")}
    folder.write_json(place / "expected.json", expected)


def _make_portable(run: Path, scratch: Path) -> None:
    def scrubbed(text: str) -> str:
        return text.replace(f"{scratch}/", "")

    opened = folder.RunFolder.open(run)
    (run / folder.REPORT).unlink()  # it is most of the size, and nothing reads it
    for name in folder.TEXTS:
        (run / name).write_text(scrubbed((run / name).read_text(encoding="utf-8")), encoding="utf-8")
    _compress(run / folder.KERAS_MODEL)
    facts = {key: value for key, value in opened.manifest.items() if key not in SEAL_ADDS}
    facts["trained_in"] = None
    folder.seal(run, opened.task, **json.loads(scrubbed(json.dumps(facts))))


def _compress(model: Path) -> None:
    """Keras writes its archive uncompressed, and nearly all of a tiny model's is empty space."""
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(model, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def main() -> None:
    warnings.simplefilter("ignore", seqkit.SeqkitWarning)
    stored = TESTS / "stored" / f"format-{folder.FORMAT}"
    for task in TASKS:
        shutil.rmtree(stored / task, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            store(task, Path(scratch).resolve(), stored / task)
        print(stored / task)


if __name__ == "__main__":
    main()
