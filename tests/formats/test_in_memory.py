import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions
from seqkit.formats.writers import as_text


def frame_of(source, as_text=()):
    return read(source, ReadOptions(frozenset(as_text))).frame


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_a_frame_reads_as_its_file_would(make):
    source = make({"id": [1, 2], "value": [0.5, np.nan], "word": ["a", None]})
    assert frame_of(source, as_text={"id", "absent"}).rows() == [("1", 0.5, "a"), ("2", None, None)]


def test_the_types_of_pandas_become_plain_ones():
    source = pd.DataFrame(
        {0: pd.array([1, None], "Int64"), "kind": pd.Categorical(["a", None]), "mixed": [1, "b"]}
    )
    assert frame_of(source).to_dict(as_series=False) == {
        "0": [1, None],
        "kind": ["a", None],
        "mixed": ["1", "b"],
    }


@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.date_range("2024-01-31", periods=2, unit="s"), {"time": "2024-01-31T00:00:00"}),
        (pd.date_range("2024-01-31", periods=2, tz="Europe/Paris"), {"time": "2024-01-31T00:00:00+01:00"}),
        (pd.date_range("2024-01-31T00:00+05:30", periods=2), {"time": "2024-01-31T00:00:00+05:30"}),
        (pd.period_range("2024-01", periods=2, freq="M", name="month"), {"month": "2024-01-01T00:00:00"}),
        (pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["id", "t"]), {"id": "a", "t": "1"}),
        (pd.Index([5, 9]), {}),
    ],
)
def test_an_index_of_times_or_with_a_name_becomes_a_column(index, first):
    frame = frame_of(pd.DataFrame({"units": [3, 4]}, index))
    assert as_text(frame).row(0, named=True) == {**first, "units": "3"}


def test_a_pandas_frame_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from seqkit.formats.registry import ReadOptions, read
source = pd.DataFrame({"a": ["x", None]}, pd.date_range("2024", periods=2, tz="UTC"))
assert read(source, ReadOptions()).frame.shape == (2, 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_times_stay_times():
    source = pl.DataFrame({"day": [datetime(2024, 1, 31)]})
    assert frame_of(source).equals(source)


@pytest.mark.parametrize("source", [["a", ""], np.array(["a", ""])])
def test_strings_are_examples_of_text(source):
    assert frame_of(source).to_dict(as_series=False) == {"text": ["a", ""]}


@pytest.mark.parametrize("wrap", [list, lambda x: pl.DataFrame({"x": x}), lambda x: pd.DataFrame({"x": x})])
@pytest.mark.parametrize(("x", "features"), [([[], [[1, 2], [3, 4]], [[5, 6]]], 2), ([[], [1, 2], [3]], 1)])
def test_sequences_may_differ_in_length(wrap, x, features):
    column = frame_of(wrap(x))["x"]
    assert column.dtype == pl.List(pl.Array(pl.Float32, features))
    assert column.to_list() == [np.reshape(example, (-1, features)).tolist() for example in x]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([np.ones((5, 2)), np.ones((2, 5))], "row 2: this example has 2 steps of 5 features"),
        ([np.ones((1, 2, 3))], r"row 1: this example has shape \(1, 2, 3\)"),
        ([[1, 2], "text"], "row 2: this is not a sequence of numbers"),
        ([], "empty"),
        (pl.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), '2 columns are named "a"'),
        ({"a": 1}, "type dict cannot be read"),
    ],
)
def test_unusable_data_is_the_users_error(source, message):
    with pytest.raises(UserError, match=message):
        frame_of(source)
