import numpy as np
import pandas as pd
import pytest

from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.notes import collect_notes

matio = pytest.importorskip("matio")  # Linux on Arm has none

LONG, SHORT = np.arange(6.0).reshape(3, 2), np.array([[7.0, 8.0]])


def cells(*items):
    array = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        array[row, 0] = item
    return array


@pytest.fixture(params=["v7", "v7.3"])
def saved(tmp_path, request):
    def save_and_read(part="", **variables):
        matio.save_to_mat(str(tmp_path / "a.mat"), variables, version=request.param)
        return read(tmp_path / f"a.mat{part}", ReadOptions()).frame.to_dict(as_series=False)

    return save_and_read


@pytest.mark.parametrize("x", [cells(LONG, SHORT), cells(LONG.T, SHORT.T).T])
def test_the_axis_that_varies_is_the_steps(saved, x):
    assert saved(XTrain=x, YTrain=np.array([[1.0], [2.0]])) == {
        "x": [LONG.tolist(), SHORT.tolist()],
        "y": [1, 2],
    }


def test_matrices_of_one_shape_say_how_they_were_read(saved):
    with collect_notes() as notes:
        assert saved(X=cells(LONG.T, LONG.T))["x"] == [LONG.tolist()] * 2
    assert "3 steps of 2 features" in notes[0]


@pytest.mark.parametrize("y", [pd.Categorical(["up", "down"]), cells(np.array(["up"]), np.array(["down"]))])
def test_labels_keep_their_names(saved, y):
    assert saved(X=cells(LONG, SHORT), Y=y)["y"] == ["up", "down"]
    assert saved("#Y", X=cells(LONG, SHORT), Y=y) == {"text": ["up", "down"]}


def test_a_named_input_takes_its_own_labels_and_lengths(saved):
    x, lengths = np.stack([LONG, LONG]), np.array([[1.0], [3.0]])
    found = saved("#Xte", X=x, Y=lengths, Xte=x, Xte_len=lengths, Yte=lengths + 0.5)
    assert found == {"x": [LONG[:1].tolist(), LONG.tolist()], "y": [1.5, 3.5]}


def test_unclear_variables_are_listed(saved):
    with pytest.raises(UserError, match=r'"a", "b".*#a'):
        saved(a=LONG, b=LONG)


def test_a_file_that_expands_too_far_is_refused(saved, monkeypatch):
    monkeypatch.setattr("seqkit.formats.guards.MAX_BYTES", 100_000)
    with pytest.raises(UserError, match="expands to more than"):
        saved(X=np.zeros((200, 200)))


def test_a_cut_file_is_refused(saved, tmp_path):
    saved(X=LONG)
    path = tmp_path / "a.mat"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="not a whole"):
        read(path, ReadOptions())
