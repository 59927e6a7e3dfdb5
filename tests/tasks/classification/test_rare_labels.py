import json
from dataclasses import replace

import numpy as np
import pytest

from seqkit.recipe.loading import load_recipe
from seqkit.runs.folder import METRICS, RunFolder
from seqkit.runs.format_1 import Format1Run
from seqkit.workflows.evaluate import evaluate
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

CHANCE = 0.35  # of fraud, in the tenth of the examples that are marked; the others have none


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    random, file = np.random.default_rng(0), tmp_path_factory.mktemp("rare") / "payments.npz"
    marked = np.arange(4000) % 10 == 0
    x = (random.normal(0, 0.1, (4000, 2, 1)) + marked[:, None, None]).astype(np.float32)
    np.savez(file, x=x, y=np.where(marked & (random.random(4000) < CHANCE), "fraud", "fine"))
    keys = {"epochs": 6, "learning_rate": 0.02, "patience": None}
    return {"task": "classification", "data": {"train": file}, "layers": "gru(4)", "train": keys}, x, marked


@pytest.fixture(scope="module")
def run(payments, train, tmp_path_factory):
    return train(payments[0], tmp_path_factory.mktemp("rare") / "run")


def test_a_rare_label_is_found_though_it_is_never_the_likeliest(run):
    result = run.evaluate()
    assert result["metric"] == "average_precision"
    assert result["threshold"] < 0.5
    assert result["by_label"]["fraud"]["recall"] > 0.6
    assert result["by_label"]["fraud"]["precision"] > 0.2


def test_balancing_does_not_bend_the_probabilities(run, payments):
    recipe, x, marked = payments
    assert max(prepare(load_recipe(recipe).recipe).task.repeats) == 5
    assert run.predict(x[marked])["probability_fraud"].mean() == pytest.approx(CHANCE, abs=0.08)


@pytest.mark.parametrize("threshold", [0, 0.1, 0.9])
def test_the_threshold_option_decides_the_prediction(run, payments, cli, threshold):
    answers = cli("predict", run.path, payments[0]["data"]["train"], "--threshold", threshold).table()
    flagged = answers["prediction"] == "fraud"
    assert flagged.to_list() == (answers["probability_fraud"] >= threshold).to_list()
    assert flagged.sum() == {0: 4000, 0.1: 400, 0.9: 0}[threshold]
    assert answers.filter(flagged)["confidence"].equals(answers.filter(flagged)["probability_fraud"])


def test_a_threshold_is_refused_for_several_labels_of_which_none_is_rare(trained, cli):
    outcome = cli("predict", trained("reviews")[0].path, "--text", "superb", "--threshold", 0.2)
    assert outcome.status == 2
    assert "needs two labels" in outcome.err


@pytest.mark.parametrize("sharpness", [0.5, 1, 3])
def test_the_temperature_undoes_too_much_or_too_little_confidence(payments, sharpness):
    prepared = prepare(load_recipe(payments[0]).recipe)
    task, examples = replace(prepared.task, repeats=None), prepared.parts[0]
    chance = np.where(examples.main.padded()[:, 0, 0] > 0.5, CHANCE, 1e-4)
    odds = np.transpose([chance if label == "fraud" else 1 - chance for label in task.labels]) ** sharpness
    calibrated = task.calibrated(lambda _: odds / odds.sum(axis=1, keepdims=True), examples)
    assert calibrated.head(prepared.recipe).temperature == pytest.approx(sharpness, rel=0.3)


def test_a_run_that_was_scored_at_a_threshold_is_scored_afresh(trained):
    folder = RunFolder.open(trained("reviews")[0].path)
    accuracy = folder.metrics["metrics"]["accuracy"]
    stale = folder.metrics | {"threshold": 0.2, "metrics": {"accuracy": 0.1, "macro_f1": 0.1}}
    run = Format1Run(**vars(folder) | {"files": folder.files | {METRICS: json.dumps(stale).encode()}})
    for with_predictions in (False, True):
        assert evaluate(run, None, with_predictions).result["metrics"]["accuracy"] == accuracy
