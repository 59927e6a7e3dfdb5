import json
import shutil
import zipfile

import numpy as np
import onnx
import pytest
from polars.testing import assert_frame_equal

import seqkit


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


@pytest.mark.parametrize("name", ["model.onnx", "model.keras", "baseline.npz", "metrics.json", "run.json"])
@pytest.mark.parametrize("harm", ["swapped", "cut", "missing"])
def test_a_damaged_run_is_refused_when_it_is_opened(name, harm, copy_of, trained):
    file = copy_of("forecasting") / name
    if harm == "swapped":
        shutil.copy(trained("regression")[0].path / name, file)
    elif harm == "cut":
        file.write_bytes(file.read_bytes()[:100])
    else:
        file.unlink()
    with pytest.raises(seqkit.UserError, match=name):
        seqkit.load(file.parent)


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


def test_a_reformatted_manifest_still_opens(copy_of, trained):
    run = copy_of("forecasting")
    edit_manifest(run, lambda manifest: None)
    assert_frame_equal(seqkit.load(run).predict(), trained("forecasting")[0].predict())


def test_a_newer_format_asks_for_an_upgrade(copy_of):
    run = copy_of("regression")
    (run / "run.json").write_text('{"format": 99}')
    with pytest.raises(seqkit.UserError, match=r"format 99.*Upgrade"):
        seqkit.load(run)


@pytest.mark.parametrize("state", ["changed", "gone"])
def test_held_out_answers_need_the_data_as_it_was(state, copy_of, trained, toy, cli, tmp_path):
    run, other = copy_of("forecasting"), toy("forecasting", other_test=True).data
    recipe = (run / "recipe.yaml").read_text(encoding="utf-8")
    recipe = recipe.replace(str(trained("forecasting")[1].data), str(other))
    (run / "recipe.yaml").write_text(recipe, encoding="utf-8")
    if state == "gone":
        other.unlink()
    outcome = cli("evaluate", run, "-o", tmp_path / "answers.csv")
    assert outcome.status == 2
    assert f"{other}: this data has changed or gone" in outcome.err
    assert "Name the file to score" in outcome.err
    assert not (tmp_path / "answers.csv").exists()
