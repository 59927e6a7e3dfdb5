import json

import numpy as np
import polars as pl
import pytest

from seqkit.data.fingerprints import hash_spans
from seqkit.data.spans import Spans
from seqkit.recipe.loading import load_recipe
from seqkit.training.progress import Epoch
from seqkit.workflows.train.diagnostics import copies_of_target, overfitted, still_improving
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

FALLING = [1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05]
TURNING = [1.0, 0.8, 0.7, 0.75, 0.85, 0.9, 1.0, 1.1]
EPOCHS, TIME = "finished its epochs", "reached its time limit"


def curves(training, validation):
    return [Epoch(n, *pair, 0.01, 1.0) for n, pair in enumerate(zip(training, validation, strict=True), 1)]


def prepared(task, frame, **data):
    return prepare(load_recipe({"task": task, "data": {"train": frame, **data}}).recipe)


def copies(task, columns, **data):
    inputs = [name for name in columns if name != data["target"]]  # unnamed, a copy is left out
    ready = prepared(task, pl.DataFrame(columns), inputs=inputs, **data)
    return copies_of_target(ready.rows, ready.task.schema)


def test_overfitting_is_told_with_the_remedy_that_fits():
    [kept_best] = overfitted(curves(FALLING, TURNING), 3, 0)
    assert "after epoch 3 the validation loss rose from 0.7000 to 1.100" in kept_best
    assert "dropout" in kept_best
    assert "train.patience" in overfitted(curves(FALLING, TURNING), 8, 0)[0]
    assert overfitted(curves([*FALLING, 0.01], [*TURNING, None]), 3, 0) == [kept_best]  # with a last fit


@pytest.mark.parametrize(
    ("training", "validation", "tolerance"),
    [
        (FALLING, [1.0, 0.8, 0.7, 0.71, 0.7, 0.72, 0.71, 0.72], 0),
        (FALLING, [1.0, 0.8, 0.7, 0.6, 0.6, 0.6, 0.6, 1.5], 0),
        (FALLING, [1.0, 0.1, 0.001, 0.002, 0.003, 0.003, 0.003, 0.003], 0),
        (TURNING, TURNING, 0),
        (FALLING, TURNING, 0.5),
        (FALLING, [None] * 8, 0),
    ],
    ids=["level", "one spike", "near zero", "both rise", "tolerated", "no validation"],
)
def test_what_only_resembles_overfitting_is_passed_over(training, validation, tolerance):
    assert overfitted(curves(training, validation), 3, tolerance) == []


def test_a_loss_that_still_falls_names_the_limit_that_stopped_it():
    history = curves(FALLING, FALLING)
    assert still_improving(history, EPOCHS)[0].endswith("from 0.1500 to 0.05000. Raise train.epochs.")
    assert still_improving(history, TIME)[0].endswith("Raise train.time_limit.")
    assert still_improving(history, "diverged") == []


@pytest.mark.parametrize(
    "validation",
    [
        [1.0, 0.6, 0.5, 0.45, 0.44, 0.43, 0.425, 0.42],
        [1.0, 0.1, 0.02, 0.01, 0.008, 0.004, 0.002, 0.001],
        [1.0, 0.4, 0.6, 0.7, 0.8, 0.9, 0.6, 0.4],
        TURNING,
        [None] * 8,
    ],
    ids=["level", "near zero", "recovering", "rising", "no validation"],
)
def test_a_loss_that_has_settled_is_passed_over(validation):
    assert still_improving(curves(FALLING, validation), EPOCHS) == []


def test_a_target_in_other_units_is_a_copy_and_a_good_predictor_is_not():
    y, noise = np.random.default_rng(0).normal(size=(2, 300))
    columns = {"fahrenheit": 32 + 1.8 * y, "nearby": y + 0.3 * noise, "constant": 1.0, "celsius": y}
    [advice] = copies("regression", columns, target="celsius", window=3)
    assert '"fahrenheit" looks like a copy of the target "celsius"' in advice


def test_a_label_under_other_names_is_a_copy_even_if_it_is_rare():
    random = np.random.default_rng(0)
    fraud = np.arange(3000) % 150 == 0
    columns = {
        "status": np.where(fraud, "blocked", "paid"),
        "code": fraud * 7,
        "country": "FR",
        "amount": random.random(3000) + fraud,
        "receipt": np.arange(3000) * 7 % 3001,
        "fraud": np.where(fraud, "yes", "no"),
    }
    found = copies("classification", columns, target="fraud", window=2)
    assert [advice.split('"')[1] for advice in found] == ["status", "code"]


def test_yesterdays_value_of_a_slow_series_is_no_copy():
    walk = np.cumsum(np.random.default_rng(0).normal(1, 1, 1001))
    assert np.corrcoef(walk[1:], walk[:-1])[0, 1] > 0.9999
    assert copies("regression", {"today": walk[:-1], "tomorrow": walk[1:]}, target="tomorrow", window=3) == []


def test_a_forecast_may_read_a_copy_of_its_past_but_not_of_its_future():
    units = np.random.default_rng(0).normal(50, 5, 200)
    columns = {"units": units, "revenue": 3 * units}
    assert copies("forecasting", columns, target="units", window=5) == []
    assert len(copies("forecasting", columns, target="units", window=5, known="revenue")) == 1


def test_only_training_rows_are_evidence_of_a_copy():
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    columns = {"x": np.r_[y[:100], x[100:]], "y": y}
    assert copies("regression", columns, target="y", window=2, validation=50, test=50)
    columns = {"x": np.r_[x[:30], 100 * y[30:]], "y": np.r_[y[:30], 100 * y[30:]]}
    assert not copies("regression", columns, target="y", window=2, validation=20, test=150)


def test_spans_have_the_same_number_exactly_if_they_hold_the_same():
    random = np.random.default_rng(0)
    values = random.integers(2, size=(300, 2)).astype(np.float32)
    spans = Spans(values, random.integers(290, size=400), random.integers(5, size=400))
    held = [values[at : at + size].tobytes() for at, size in zip(spans.starts, spans.lengths, strict=True)]
    numbers = hash_spans(spans[:100], spans[100:]).tolist()
    assert len(set(zip(numbers, held, strict=True))) == len(set(held)) == len(set(numbers))


def test_the_toys_get_no_advice(trained, task):
    assert trained(task)[0].evaluate()["advice"] == []


def test_train_shows_and_stores_its_advice(toy, cli):
    outcome = cli("train", toy("sayings").recipe, "--json")  # it can only learn its numbers by heart
    result = json.loads(outcome.out)
    assert result["advice"][0].startswith("The network overfitted")
    assert f"Advice: {result['advice'][0]}" in outcome.err
    assert json.loads(cli("evaluate", result["run"], "--json").out)["advice"] == result["advice"]
