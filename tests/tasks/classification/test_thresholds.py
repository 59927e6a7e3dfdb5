"""Of three labels or more, the likeliest is predicted unless the user sets a threshold."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare

LABELS = ["a"] * 100 + ["b"] * 100 + ["rare"] * 10


def calibrated(of_rare):
    """A task, its examples and rows, and a model that gives the rare label's examples these probabilities."""
    data = {
        "train": pl.DataFrame({"text": "some text", "y": LABELS}),
        "target": "y",
        "validation": 0,
        "test": 0,
    }
    prepared = prepare(load_recipe({"task": "classification", "data": data}).recipe)
    chances = np.array([[0.9, 0.09, 0.01], [0.09, 0.9, 0.01], of_rare])

    def model(examples):
        return chances[examples.targets.values[examples.targets.starts]]

    task = prepared.task.calibrated(model, prepared.parts[0])
    return task, task.score(model, prepared.parts[0], prepared.rows), chances


def test_the_likeliest_is_predicted_and_the_advice_names_a_threshold():
    task, scores, chances = calibrated([0.55, 0.05, 0.4])
    assert task.columns(chances)[0].to_list() == ["a", "b", "a"]
    assert task.export_fields()["threshold"] is scores.details["threshold"] is None
    [advice] = scores.details["advice"]
    assert '"rare" is the likeliest in only 0 of its 10' in advice and "would find 10" in advice
    threshold = float(advice.split("--threshold ")[1].split("`")[0])
    assert replace(task, user_threshold=threshold).columns(chances)[0].to_list() == ["a", "b", "rare"]


def test_there_is_no_advice_on_a_label_that_is_found():
    assert not calibrated([0.1, 0.1, 0.8])[1].details.get("advice")
