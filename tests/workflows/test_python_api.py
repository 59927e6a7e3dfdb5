import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import seqkit
from seqkit.runs.folder import RunFolder

ROOT = Path(__file__).parents[2]


def test_frames_and_arrays_train_as_their_files_do(trained, train, tmp_path, capfd):
    run, toy = trained("classification")
    keys = toy.keys()
    keys["data"]["train"] = pd.read_csv(toy.data, float_precision="round_trip")
    assert train(keys, tmp_path / "frame").evaluate()["metrics"] == run.evaluate()["metrics"]

    run, toy = trained("regression")
    keys = toy.keys()
    for part in ("train", "test"):
        keys["data"][part] = dict(
            zip(("inputs", "target"), np.load(keys["data"][part]).values(), strict=True)
        )
    epochs = []
    again = train(keys, tmp_path / "arrays", on_epoch=epochs.append)
    assert again.evaluate()["metrics"] == run.evaluate()["metrics"]
    assert [epoch.loss for epoch in epochs] == again.history["loss"].to_list()
    assert RunFolder.open(again.path).recipe.data.validation == 0.15
    assert capfd.readouterr() == ("", "")


def test_the_frame_that_trains_cannot_be_the_test():
    rows = pl.DataFrame({"value": np.arange(100.0)})
    with pytest.raises(seqkit.UserError, match="this is the training data"):
        seqkit.train({"task": "forecasting", "data": {"train": rows, "test": rows}})


def test_pandas_answers_line_up_with_their_rows(trained):
    rows = pd.DataFrame({"review": ["so awful", "superb"]}, index=[7, 3])
    rows["stars"] = trained("reviews")[0].predict(rows)["prediction"]
    assert rows["stars"].to_dict() == {7: "NA", 3: "01"}


def test_the_keras_model_gives_the_runs_answers(trained):
    run, toy = trained("regression")
    x = np.load(toy.data)["x"][:9]
    found = run.keras_model()([x, np.full(9, 5, "int32")])[:, 0]
    np.testing.assert_allclose(found, run.predict(x)["prediction"], rtol=1e-5)


def test_a_notebook_shows_names_as_text(copy_of):
    shown = seqkit.load(copy_of("regression", "<b onload=x>"))._repr_html_()
    assert "&lt;b onload=x&gt;" in shown and "<td>rmse</td>" in shown


@pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")
def test_the_manuals_example_runs(tmp_path, monkeypatch):
    [example] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL
    )
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "data/syllables.csv", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert names["run"].history.height == 2
