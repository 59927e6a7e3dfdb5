import numpy as np
import polars as pl
import pytest

from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions

X = np.arange(24).reshape(2, 3, 4)


@pytest.fixture
def saved(tmp_path):
    def save_and_read(part="", **arrays):
        np.savez(tmp_path / "a.npz", **arrays)
        return read(tmp_path / f"a.npz{part}", ReadOptions())

    return save_and_read


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X.astype(">f8"), X[:, :, 0]])
def test_inputs_are_examples_of_steps_of_features(saved, x):
    expected = np.atleast_3d(x)
    table = saved(X=x, Y=[0, 1])
    assert table.label == "y"
    assert table.frame["x"].dtype == pl.Array(pl.Float32, expected.shape[1:])
    assert table.frame["x"].to_list() == expected.tolist()


@pytest.mark.parametrize(
    ("y", "dtype", "values"),
    [
        (np.array([[1], [2]], ">i4"), pl.Int32, [1, 2]),
        (["a", "é"], pl.String, ["a", "é"]),
        ([b"a", b"b"], pl.String, ["a", "b"]),
        ([0.5, np.nan], pl.Float64, [0.5, None]),
        ([[1, 2], [3, 4]], pl.Array(pl.Float64, 2), [[1, 2], [3, 4]]),
    ],
)
def test_targets_keep_their_type(saved, y, dtype, values):
    column = saved(x=X, y=y).frame["y"]
    assert (column.dtype, column.to_list()) == (dtype, values)


def test_a_lone_flat_array_is_one_series_whatever_its_name(saved):
    table = saved(y=[1, np.nan, 3])
    assert (table.label, table.frame.to_dict(as_series=False)) == (None, {"value": [1, None, 3]})


def test_a_name_after_the_path_picks_the_input(saved):
    assert saved("#Signals", x=X[:1], signals=X).frame.height == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X.T, "y": [0, 1]}, "4 examples of 3 steps of 2 features, but y .* 2 targets"),
        ({"x": X[None]}, r"shape \(1, 2, 3, 4\). Expected \[examples, steps, features\]"),
        ({"x": X[:0]}, "at least one"),
        ({"x": X, "y": X}, r"y has shape \(2, 3, 4\)"),
        ({"x": [["a"]]}, "Give real numbers"),
        ({"x": np.array([{}, {}])}, "never loaded"),
        ({"a": X, "b": X}, 'no array "x" among "a", "b"'),
        ({"part": "#singals", "signals": X}, 'Did you mean "signals"'),
        ({}, "no arrays"),
    ],
)
def test_wrong_arrays_are_described_in_words(saved, arguments, message):
    with pytest.raises(UserError, match=message):
        saved(**arguments)
