import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from polars.testing import assert_frame_equal

import seqkit
from seqkit.tasks.registry import TASKS

STORED = Path(__file__).parents[1] / "stored/format-1"


def edit_manifest(run, change):
    manifest = json.loads((run / "run.json").read_bytes())
    change(manifest)
    (run / "run.json").write_text(json.dumps(manifest))


def test_a_run_works_after_it_is_moved_and_its_data_is_deleted(toy, train, tmp_path):
    problem = toy("forecasting")
    run = train(problem.keys() | {"layers": "rnn(2)", "train": {"epochs": 1}}, tmp_path / "run")
    forecast, scores = run.predict(), run.evaluate()
    shutil.rmtree(problem.recipe.parent)
    moved = seqkit.load(run.path.rename(tmp_path / "moved"))
    assert_frame_equal(moved.predict(), forecast)
    assert moved.evaluate() == scores | {"run": str(moved.path)}


def test_a_run_holds_plain_files_with_no_pickle_code_or_gpu_op(task, trained):
    run = trained(task)[0].path
    expected = {"recipe.yaml", "run.json", "model.keras", "model.onnx", "baseline.npz", "metrics.json"}
    assert {file.name for file in run.iterdir()} >= expected | {"history.csv"}
    assert all(array.dtype != object for array in np.load(run / "baseline.npz", allow_pickle=False).values())
    nodes = onnx.load(run / "model.onnx").graph.node
    assert {node.domain for node in nodes} == {""}
    assert "LSTM" in {node.op_type for node in nodes}
    config = zipfile.ZipFile(run / "model.keras").read("config.json")
    assert b"CudnnRNN" not in config
    assert b"Lambda" not in config


def harmed(file, harm, other):
    if harm == "swapped":
        shutil.copy(other / file.name, file)
    elif harm == "cut":
        file.write_bytes(file.read_bytes()[:-40])
    else:
        file.unlink()


@pytest.mark.parametrize("harm", ["swapped", "cut", "missing"])
def test_any_damaged_file_is_named_when_the_run_is_opened(task, harm, copy_of, trained):
    other = trained("classification" if task == "regression" else "regression")[0].path
    for file in trained(task)[0].path.iterdir():
        if file.name != "report.html" and (harm != "swapped" or (other / file.name).exists()):
            run = copy_of(task, to=file.name + ".run")
            harmed(run / file.name, harm, other)
            with pytest.raises(seqkit.UserError) as raised:
                seqkit.load(run)
            assert file.name in str(raised.value).removeprefix(str(run))


@pytest.mark.parametrize("name", ["run.json", "recipe.yaml", "history.csv", "model.keras"])
def test_every_command_refuses_a_damaged_run(name, copy_of, trained, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    run, (sound, toy) = copy_of("forecasting"), trained("forecasting")
    harmed(run / name, "cut", None)
    for command in (
        *([verb, run] for verb in ("predict", "evaluate", "explain", "stream")),
        ["serve", run, "--port", "0"],
        ["export", run, "--to", "onnx", "-o", tmp_path / "out.onnx"],
        ["compare", sound.path, run],
        ["train", toy.recipe, "--from", run, "--out", tmp_path / "new"],
    ):
        outcome = cli(*command)
        assert (outcome.status, outcome.out) == (2, "")
        assert outcome.err.startswith(f"{run / name}: this file of the run is cut short")


@pytest.mark.parametrize("value", ["absent", None, "7", [], {"epochs": 1}])
def test_a_manifest_with_any_key_absent_or_mistyped_is_refused(value, copy_of):
    file = copy_of("forecasting") / "run.json"
    sound = json.loads(file.read_bytes())
    for key in (key for key in sound if sound[key] != value):
        edited = {name: one for name, one in (sound | {key: value}).items() if one != "absent"}
        file.write_text(json.dumps(edited))
        with pytest.raises(seqkit.UserError, match=r"run\.json.*edited"):
            seqkit.load(file.parent)


@pytest.mark.parametrize("text", ["", "[]", "null", '"format"', "[" * 100_000], ids=len)
def test_a_manifest_that_is_no_object_is_refused(text, tmp_path):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(seqkit.UserError, match=r"run\.json.*cut short"):
        seqkit.load(tmp_path)


def test_labels_cannot_drift_from_the_weights(copy_of):
    run = copy_of("classification")
    edit_manifest(run, lambda manifest: manifest["fitted"]["labels"].reverse())
    with pytest.raises(seqkit.UserError, match=r"run\.json.*edited"):
        seqkit.load(run)


def test_a_manifest_that_lists_no_model_is_refused(copy_of):
    run = copy_of("classification")
    edit_manifest(run, lambda manifest: manifest["sha256"].pop("model.onnx"))
    with pytest.raises(seqkit.UserError, match=r"run\.json.*edited"):
        seqkit.load(run)


def test_other_spacing_and_line_ends_still_open(copy_of, trained):
    run = copy_of("forecasting")
    edit_manifest(run, lambda manifest: None)
    for name in ("recipe.yaml", "metrics.json", "history.csv"):
        (run / name).write_bytes((run / name).read_bytes().replace(b"\n", b"\r\n"))
    assert_frame_equal(seqkit.load(run).predict(), trained("forecasting")[0].predict())


def test_a_newer_format_asks_for_an_upgrade(copy_of):
    run = copy_of("regression")
    (run / "run.json").write_text('{"format": 99}')
    with pytest.raises(seqkit.UserError, match=r"format 99.*Upgrade"):
        seqkit.load(run)


def test_a_task_that_came_later_asks_for_an_upgrade(copy_of, monkeypatch):
    run = copy_of("regression")
    monkeypatch.delitem(TASKS, "regression")
    with pytest.raises(seqkit.UserError, match=r"cannot read it\. Upgrade"):
        seqkit.load(run)


@pytest.mark.parametrize("state", ["changed", "gone"])
def test_held_out_answers_of_format_1_need_the_data_as_it_was(state, toy, cli, tmp_path):
    run = shutil.copytree(STORED / "forecasting/run", tmp_path / "run")
    other = toy("forecasting", other_test=True).data
    recipe = (run / "recipe.yaml").read_text(encoding="utf-8").replace("sales.csv", str(other))
    (run / "recipe.yaml").write_text(recipe, encoding="utf-8")
    if state == "gone":
        other.unlink()
    outcome = cli("evaluate", run, "-o", tmp_path / "answers.csv")
    assert outcome.status == 2
    assert f"{other}: this data has changed or gone" in outcome.err
    assert "Name the file to score" in outcome.err
    assert not (tmp_path / "answers.csv").exists()
