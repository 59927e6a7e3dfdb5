import gc
import json
import sys
from pathlib import Path

import polars as pl
import pytest
import yaml

from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.tuning.space import Space
from seqkit.workflows.train import prepare
from seqkit.workflows.tune import _name

SMALL = ("--set", "layers=lstm(4) → dropout(0.2) → dense", "--set", "train.epochs=2")


@pytest.fixture
def tune(cli):
    def call(recipe, *options):
        outcome = cli("tune", recipe, *SMALL, *options, "--json")
        assert outcome.status == 0, outcome.err
        result = json.loads(outcome.out)
        return result, pl.read_csv(Path(result["run"], "trials.csv")).drop("seconds")

    return call


def kept_loss(run):
    return pl.read_csv(Path(run, "history.csv"))["validation_loss"][-1]


def test_the_first_trial_is_the_recipe_and_the_run_is_the_best_trial(toy, tune, cli, tmp_path):
    recipe, slow = toy("regression").recipe, ("--set", "train.learning_rate=1e-4")
    result, trials = tune(recipe, *slow, "--trials", 3)
    plain = json.loads(cli("train", recipe, *SMALL, *slow, "--json").out)
    assert trials["validation_loss"][0] == kept_loss(plain["run"])
    assert trials["validation_loss"].min() == kept_loss(result["run"]) < kept_loss(plain["run"])
    assert result.keys() == plain.keys() | {"search"}
    settled = yaml.safe_load(Path(result["run"], "recipe.yaml").read_text("utf-8"))
    assert settled["train"]["learning_rate"] == result["search"]["best"]["settings"]["train.learning_rate"]
    assert cli("predict", result["run"], recipe.with_name("test.npz")).table().height == 40


@pytest.mark.parametrize("name", ["classification", "forecasting"])
def test_other_test_rows_change_no_trial(toy, tune, name):
    (one, trials), (other, same) = (tune(toy(name, changed).recipe, "--trials", 2) for changed in (0, 1))
    assert trials.equals(same)
    assert one["metrics"] != other["metrics"]
    assert one["search"]["name"] != other["search"]["name"]


def test_a_search_goes_on_until_the_recipe_changes(toy, tune, cli, tmp_path):
    recipe, ranged = toy("regression").recipe, ("--set", "train.batch_size=16..64")
    first, trials = tune(recipe, *ranged, "--trials", 1)
    assert trials.select(pl.selectors.contains(".")).to_dicts() == [{"train.batch_size": 32}]
    again = cli("tune", recipe, *SMALL, *ranged, "--trials", 2, "--out", tmp_path / "more").err
    assert "trial 2 " in again
    assert "trial 1 " not in again
    changed, trials = tune(recipe, *ranged, "--set", "train.seed=1", "--time-limit", 1e-9)
    assert changed["search"]["name"] != first["search"]["name"]
    assert trials.is_empty()
    assert any("No trial ended" in warning for warning in changed["warnings"])


def test_the_data_is_read_once_and_no_trial_outlives_its_turn(toy, tune, monkeypatch):
    from seqkit.kernels.recurrence import Recurrence
    from seqkit.network.model import Network
    from seqkit.workflows import tune as workflow

    def alive():
        gc.collect()
        return sum(type(thing) in (Network, Recurrence) for thing in gc.get_objects())

    reads, counts, load, training = [], [], prepare.load_unsplit, workflow.Training
    monkeypatch.setattr(prepare, "load_unsplit", lambda *given: reads.append(1) or load(*given))
    monkeypatch.setattr(workflow, "Training", lambda *given: counts.append(alive()) or training(*given))
    tune(toy("translation").recipe, "--set", "train.epochs=1", "--trials", 3)
    assert len(reads) == 1
    assert counts == [counts[0]] * 3


def test_a_diverged_trial_fails_and_the_search_goes_on(toy, tune, cli):
    recipe, wild = toy("regression").recipe, ("--set", "train.learning_rate=1e-3..1e63")
    refused = cli("tune", recipe, *SMALL, *wild, "--trials", 1)
    assert refused.status == 2
    assert "every trial failed. In trial 1, the loss was not a number" in refused.err
    _, trials = tune(recipe, "--set", "train.learning_rate=1e-20..1e38", "--trials", 4)
    assert {"finished", "failed"} <= set(trials["outcome"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "data.validation=0"], "data.validation: a search compares its trials on validation rows"),
        (["--time-limit", "0"], "must be above 0"),
        (["--time-limit", "nan"], "must be above 0"),
    ],
)
def test_a_search_that_cannot_work_is_refused(toy, cli, options, words):
    outcome = cli("tune", toy("regression").recipe, *options)
    assert outcome.status == 2
    assert words in outcome.err


def test_without_the_extra_the_message_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    outcome = cli("tune", "any.yaml")
    assert outcome.status == 2
    assert "pip install -c constraints.txt '.[tune]'" in outcome.err


def test_a_search_is_known_by_what_its_media_hold_and_not_by_where_they_lie(tmp_path):
    from PIL import Image

    def name_in(folder, shade):
        folder.mkdir()
        for number in range(20):
            Image.effect_mandelbrot((60, 12), (-2, -1, 1, 1), number + shade).save(folder / f"{number}.png")
        (folder / "t.csv").write_text("file,label\n" + "".join(f"{n}.png,{'ab'[n % 2]}\n" for n in range(20)))
        data = {"train": folder / "t.csv", "target": "label"}
        keys = {"task": "classification", "data": data, "adapter": {"image": "line"}}
        with collect_notes():
            prepared = prepare.prepare(load_recipe(keys).recipe)
        return _name(prepared, Space(prepared.recipe, {}))

    assert name_in(tmp_path / "a", 10) == name_in(tmp_path / "b", 10) != name_in(tmp_path / "c", 11)
