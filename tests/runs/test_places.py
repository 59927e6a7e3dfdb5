import json
import shutil
from pathlib import Path

import pytest

import seqkit
from seqkit.runs.places import Destination, find_run
from seqkit.runs.unfinished import Unfinished


def finish(recipe, out=None):
    """Publishes the least that counts as a run."""
    recipe.touch()
    destination = Destination.choose(recipe, out)
    work = Unfinished.begin(destination, {})
    with work.working():
        (work.draft / "run.json").write_text(json.dumps({"recipe": recipe.stem}))
        return destination.publish(work.draft)


def test_a_run_goes_beside_its_recipe_which_then_stands_for_it(trained):
    run, toy = trained("regression")
    assert run.path == toy.recipe.parent / "runs" / "toy"
    assert seqkit.load(toy.recipe).path == run.path


def test_runs_are_numbered_and_a_recipe_stands_for_its_newest(tmp_path):
    runs = [finish(tmp_path / "sales.yaml") for _ in range(11)]
    assert [run.name for run in runs] == ["sales", *(f"sales-{number}" for number in range(2, 12))]
    assert find_run(tmp_path / "sales.yaml") == runs[-1]


def test_a_new_run_is_the_newest_even_after_an_old_one_is_deleted(tmp_path):
    first, _ = finish(tmp_path / "sales.yaml"), finish(tmp_path / "sales.yaml")
    shutil.rmtree(first)
    assert finish(tmp_path / "sales.yaml").name == find_run(tmp_path / "sales.yaml").name == "sales-3"


def test_a_recipe_skips_unfinished_folders_and_other_recipes_runs(tmp_path):
    own = finish(tmp_path / "sales.yaml")
    finish(tmp_path / "sales-2.yaml")
    (tmp_path / "runs" / "sales-3").mkdir()
    assert find_run(tmp_path / "sales.yaml") == own


def test_a_recipe_does_not_pass_over_a_run_that_has_lost_its_manifest(tmp_path):
    _, newest = finish(tmp_path / "sales.yaml"), finish(tmp_path / "sales.yaml")
    (newest / "run.json").rename(newest / "model.onnx")
    with pytest.raises(seqkit.UserError, match=r"sales-2: .* no run\.json"):
        find_run(tmp_path / "sales.yaml")


def test_a_recipe_finds_a_run_that_gave_way_to_another_recipes(tmp_path):
    finish(tmp_path / "sales.yaml")
    finish(tmp_path / "sales.yaml")
    own = finish(tmp_path / "sales-2.yaml")
    assert find_run(tmp_path / "sales-2.yaml") == own != find_run(tmp_path / "sales.yaml")


def test_a_recipe_with_no_run_says_how_to_train_it(tmp_path):
    (tmp_path / "sales.yaml").touch()
    with pytest.raises(seqkit.UserError, match="seqkit train"):
        find_run(tmp_path / "sales.yaml")


def test_a_finished_run_is_never_overwritten(copy_of, trained):
    run = copy_of("regression")
    before = {file: file.read_bytes() for file in run.iterdir()}
    with pytest.raises(seqkit.UserError, match="never overwritten"):
        seqkit.train(trained("regression")[1].recipe, run)
    assert {file: file.read_bytes() for file in run.iterdir()} == before


def test_two_trainings_into_one_folder_both_survive(tmp_path):
    slower = Destination.choose(None, tmp_path / "run")
    work = Unfinished.begin(slower, {})
    with work.working():
        draft = work.draft
        (draft / "run.json").write_text("slower")
        faster = finish(tmp_path / "sales.yaml", tmp_path / "run")
        assert (slower.publish(draft) / "run.json").read_text() == "slower"
    assert "sales" in (faster / "run.json").read_text()


def test_an_empty_folder_can_be_the_run(tmp_path):
    (tmp_path / "run").mkdir()
    assert finish(tmp_path / "sales.yaml", tmp_path / "run") == find_run(tmp_path / "run")


def test_a_mount_point_is_refused_before_any_training():
    with pytest.raises(seqkit.UserError, match="folder inside it"):
        Destination.choose(None, Path("/")).refuse_if_taken()
