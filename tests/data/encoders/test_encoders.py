import numpy as np
import polars as pl
import pytest

from seqkit.data.dataset import load_rows
from seqkit.data.rows import TRAIN
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions

WHOLE = {"target": "y", "validation": 0, "test": 0}


def encoded(run, columns):
    rows = load_rows(read(pl.DataFrame(columns), ReadOptions()), run.task.schema, with_targets=False)
    return run.task.encoder.encode(rows)


def test_a_missing_step_is_filled_from_its_own_past_only(prepared, notes):
    run = prepared(
        "regression", {"unit": [1, 1, 2, 2], "v": [10, 20, 40, 50], "y": [1, 1, 2, 2]}, id="unit", **WHOLE
    )
    spans = encoded(run, {"unit": [1, 1, 1, 2, 2], "v": [1, None, 3, None, 5]})
    assert spans.values.ravel().tolist() == [1, 1, 3, 30, 5]
    assert any("filled 2 missing inputs" in note for note in notes)


def test_a_missing_value_in_a_list_is_filled_from_its_own_past_only(prepared):
    run = prepared("regression", {"x": ["[1, null, 5]", "[null, 6]"], "y": [1, 2]}, **WHOLE)
    assert run.parts[TRAIN].main.padded()[..., 0].tolist() == [[1, 1, 5], [4, 6, 0]]


def test_an_unseen_category_sets_no_flag_and_is_counted(prepared, notes):
    run = prepared("regression", {"sky": ["sun", "sun", "rain"] * 2, "y": [1, 5, 2] * 2}, window=2, **WHOLE)
    assert encoded(run, {"sky": ["rain", "hail", None, "sun"]}).values.tolist() == [
        [0, 1],
        [0, 0],
        [0, 0],
        [1, 0],
    ]
    assert any('"sky" as unknown in 2 rows' in note for note in notes)


def test_an_unseen_word_is_unknown_and_counted(prepared, notes):
    run = prepared("classification", {"text": ["good film", "bad film"] * 2, "y": ["a", "b"] * 2}, **WHOLE)
    assert encoded(run, {"text": ["Film noir, good"]}).values.tolist() == [1, 0, 0, 3]
    assert any("2 words of 4 as unknown" in note and '"noir"' in note for note in notes)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("今天很好", ["今", "天", "很", "好"]),
        ("🙂x🙃", ["🙂", "x", "🙃"]),
        ("Очень хорошо!", ["очень", "хорошо", "!"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("cafe\u0301 caf\u00e9", ["caf\u00e9", "caf\u00e9"]),
    ],
)
def test_any_script_is_read_as_words_or_else_as_characters(prepared, text, tokens):
    run = prepared("classification", {"text": [text, text], "y": ["a", "b"]}, **WHOLE)
    entries = run.task.encoder.vocabulary.entries
    assert [entries[number - 1] for number in run.parts[TRAIN].main.padded()[0]] == tokens


@pytest.mark.parametrize(
    ("cells", "lengths"),
    [
        (["ab", None, "a"], [2, 0, 1]),
        (["a b", "", "a d e"], [2, 0, 3]),
        (["[]", "[1, 2]", None], [0, 2, 0]),
        (["[]", "[[1, 2]]", "[[1, 2], [3, 4]]"], [0, 1, 2]),
    ],
)
def test_an_empty_sequence_is_an_example_of_no_steps(prepared, cells, lengths):
    run = prepared("classification", {"x": cells, "y": ["a", "b", "a"]}, **WHOLE)
    assert run.parts[TRAIN].main.lengths.tolist() == lengths


@pytest.mark.parametrize("constant", [0.0, 0.1, -3e9])
def test_a_constant_column_scales_to_zero(prepared, constant):
    run = prepared("regression", {"v": [constant] * 30, "y": range(30)}, window=2, **WHOLE)
    scaling = run.task.encoder.scaling
    scaled = (run.parts[TRAIN].main.values - scaling.mean) / scaling.spread
    np.testing.assert_allclose(scaled, 0, atol=1e-6)


def test_windows_are_indices_into_one_copy_of_the_rows(prepared):
    run = prepared("regression", {"v": np.arange(2000) + 0.5, "y": range(2000)}, window=500, target="y")
    inputs = run.parts[TRAIN].main
    assert inputs.values.shape == (2000, 1)
    assert all(part.main.values is inputs.values for part in run.parts)
    assert inputs[[600]].padded().ravel().tolist() == list(np.arange(101, 601) + 0.5)
    assert inputs.lengths[:3].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ("forecasting", {}),
        ("regression", {"window": 3, "inputs": ["v", "word"]}),
        ("regression", {"inputs": "word"}),
        ("regression", {"inputs": "list"}),
    ],
)
def test_test_rows_change_nothing_that_is_fitted(prepared, task, keys):
    def fitted(value, word):
        values = [*np.sin(np.arange(80)), *[value] * 20]
        table = {"v": values, "y": values, "word": ["up", "down"] * 40 + [word] * 20}
        if task != "forecasting":
            table["list"] = [f"[{value}]" for value in values]
        run = prepared(task, table, target="y", split="time", test=20, **keys)
        return run.task, run.recipe

    assert fitted(0.5, "up") == fitted(-1e6, "sideways")
