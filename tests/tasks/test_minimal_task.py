"""A task that meets no protocol still trains, reports, predicts and exports, and refuses the rest."""

import json
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper

import numpy as np
import polars as pl
import pytest

from seqkit.data.encoders.scaling import Scaling
from seqkit.data.layouts.labelled import LabelledExamples
from seqkit.data.spans import Examples, Spans
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.linear import Constant
from seqkit.tasks.defaults import Schedule, default_layers, default_schedule, fill_section
from seqkit.tasks.heads import Numbers
from seqkit.tasks.prediction_table import prediction_rows
from seqkit.tasks.registry import TASKS
from seqkit.tasks.scores import Scores, loss_gain


@dataclass(frozen=True)
class Minimal(Task):
    name = "minimal"
    task_layout = LabelledExamples(target="number")
    data_keys = frozenset({"id", "time", "target", "inputs"})

    @classmethod
    def fit(cls, recipe, dataset):
        return cls(dataset.schema, dataset.fit_encoders(recipe)), fill_section(recipe, "head")

    def head(self, recipe):
        scaling = Scaling()
        scaling.add(np.array([-1.0, 1.0]))
        return Numbers(scaling, "squared")

    def examples(self, rows):
        ends = np.flatnonzero(rows.last)
        targets = Spans.of_rows(rows.frame.select("y").to_numpy())[ends]
        return Examples.of(self.encoder.encode(rows)[ends], targets, origins=ends), rows.part[ends]

    def with_defaults(self, recipe, train):
        schedule = Schedule(steps=60, max_epochs=10, batch_size=16, learning_rate=0.03)
        return default_schedule(default_layers(recipe, "gru(4) → dense"), schedule, len(train))

    def baselines(self, train):
        return [Constant("zero", np.zeros(1))]

    def score(self, model, examples, rows):
        errors = np.abs(model(examples) - examples.targets.padded()[:, 0]).ravel()
        return Scores({"mae": float(errors.mean())}, "mae", loss_gain(errors), np.arange(len(errors)))

    def predictions_with_targets(self, model, examples, rows):
        return pl.DataFrame({"y": examples.targets.padded().ravel(), "prediction": model(examples).ravel()})

    def predict(self, model, rows, options):
        inputs = self.encoder.encode(rows)[prediction_rows(rows, every_row=False)]
        return pl.DataFrame({"prediction": model(Examples.of(inputs)).ravel()})


@pytest.fixture(scope="module")
def minimal(train, tmp_path_factory):
    """The run, and its data: three noisy readings of each y."""
    folder, random = tmp_path_factory.mktemp("minimal"), np.random.default_rng(0)
    y = np.repeat(random.normal(size=150), 3)
    rows = pl.DataFrame({"case": np.arange(450) // 3, "x": y + random.normal(0, 0.1, 450), "y": y})
    rows.write_csv(file := folder / "rows.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(TASKS, Minimal.name, Minimal)
        data = {"train": file, "id": "case", "target": "y"}
        yield train({"task": Minimal.name, "data": data}, folder / "run"), file


def test_it_trains_reports_predicts_and_exports(minimal, cli, tmp_path):
    run, file = minimal
    scores = run.evaluate()
    assert scores["beats_baseline"] and not any("plots" in warning for warning in scores["warnings"])
    assert "beats the baseline" in (run.path / "report.html").read_text(encoding="utf-8")
    truth = pl.read_csv(file)["y"][::3]
    assert (cli("predict", run.path, file).table()["prediction"] - truth).abs().mean() < 0.3
    assert cli("export", run.path, "--to", "onnx", "-o", tmp_path / "model.onnx").status == 0
    assert json.loads((tmp_path / "model.json").read_bytes())["task"] == "minimal"


def test_what_needs_a_protocol_is_refused(minimal, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO()))
    run, file = minimal
    for outcome, reason in (
        (cli("predict", run.path, file, "--plot", tmp_path / "plot.png"), "plot"),
        (cli("predict", run.path), "nothing to predict for"),
        (cli("explain", run.path, file), "cannot be explained"),
        (cli("stream", run.path), "cannot predict row by row"),
    ):
        assert outcome.status != 0 and reason in " ".join(outcome.err.split())
