import json
import shutil
import subprocess
from pathlib import Path

import pytest

import seqkit
from seqkit.runs.paths import Destination, find_run
from seqkit.runs.unfinished import UnfinishedRun


def finish(recipe, out=None):
    """Publishes the least that counts as a run."""
    recipe.touch()
    destination = Destination.choose(recipe, out)
    work = UnfinishedRun.begin(destination, {})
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


def test_a_second_training_into_one_folder_is_refused(tmp_path):
    first = Destination.choose(None, tmp_path / "same")
    work = UnfinishedRun.begin(first, {})
    with work.working():
        with pytest.raises(seqkit.UserError, match="same: another training"):
            finish(tmp_path / "sales.yaml", tmp_path / "same")
        (work.draft / "run.json").write_text("first")
        first.publish(work.draft)
    assert {path.name for path in tmp_path.iterdir()} == {"same", "sales.yaml"}
    assert (tmp_path / "same" / "run.json").read_text() == "first"


def test_two_trainings_of_a_recipe_each_get_a_number(tmp_path):
    slower = Destination.choose(tmp_path / "sales.yaml", None)
    work = UnfinishedRun.begin(slower, {})
    with work.working():
        assert finish(tmp_path / "sales.yaml").name == "sales"
        assert slower.publish(work.draft).name == "sales-2"


def test_a_killed_training_does_not_hold_its_folder(tmp_path):
    UnfinishedRun.begin(Destination.choose(None, tmp_path / "same"), {}).lock.release()
    assert finish(tmp_path / "sales.yaml", tmp_path / "same") == tmp_path / "same"


def test_a_folder_that_is_filled_during_training_loses_neither_side(tmp_path):
    destination = Destination.choose(None, tmp_path / "run")
    work = UnfinishedRun.begin(destination, {})
    with work.working(), pytest.raises(seqkit.UserError, match=r"saved in .*run-2"):
        (work.draft / "run.json").write_text("ours")
        destination.path.mkdir()
        (destination.path / "notes.txt").write_text("theirs")
        destination.publish(work.draft)
    assert [(tmp_path / name).read_text() for name in ("run/notes.txt", "run-2/run.json")] == [
        "theirs",
        "ours",
    ]


@pytest.mark.parametrize("number", [999, 1000, 99_999])
def test_run_numbers_have_no_end(number, tmp_path):
    finish(recipe := tmp_path / "r.yaml").rename(tmp_path / "runs" / f"r-{number}")
    for after in (1, 2):
        assert finish(recipe).name == find_run(recipe).name == f"r-{number + after}"


def test_a_year_in_another_recipes_name_is_no_run_number(tmp_path):
    finish(tmp_path / "sales-2024.yaml")
    assert finish(tmp_path / "sales.yaml").name == "sales"


def test_the_runs_folder_ignores_itself_in_git(tmp_path):
    finish(tmp_path / "sales.yaml")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b"?? sales.yaml\n"


def test_the_users_own_folders_and_ignore_rules_are_left_alone(tmp_path):
    finish(tmp_path / "sales.yaml", tmp_path / "models" / "one")
    assert not list(tmp_path.rglob(".gitignore"))
    (rules := finish(tmp_path / "sales.yaml").with_name(".gitignore")).write_text("")
    finish(tmp_path / "sales.yaml")
    assert rules.read_text() == ""


def test_an_empty_folder_can_be_the_run(tmp_path):
    (tmp_path / "run").mkdir()
    assert finish(tmp_path / "sales.yaml", tmp_path / "run") == find_run(tmp_path / "run")


def test_a_mount_point_is_refused_before_any_training():
    with pytest.raises(seqkit.UserError, match="folder inside it"):
        Destination.choose(None, Path("/")).refuse_if_taken()
