"""One value in two spellings is one value."""

import polars as pl
import pytest

from seqkit.data.dataset import read_rows
from seqkit.data.spelling_variants import MAX_PYTHON_ROWS, normalized
from seqkit.errors import UserError

ONCE = {"validation": 0, "test": 0}


def labelled(labels):
    return {"text": ["some text"] * len(labels), "y": labels}


@pytest.mark.parametrize("copies", [1, MAX_PYTHON_ROWS])
def test_ids_are_normalized_alike_in_few_rows_and_in_many(copies):
    spellings = {
        "7.0": "7", "7\u00a0": "7", " 7": "7", "\ufeff7": "7", "007": "007", "7.10": "7.10", "v1.0": "v1.0",
        "New\u00a0York": "New York", "Zoe\u0308": "Zoë", "\u1112\u1161\u11ab": "한", "Ab": "Ab",
    }  # fmt: skip
    assert normalized(pl.Series([*spellings] * copies)).to_list() == [*spellings.values()] * copies


def test_a_series_is_whole_though_its_id_is_respelled(prepared, days):
    ids = ["7"] * 30 + ["7.0"] * 20 + ["7\u00a0"] * 10 + ["007"] * 60
    rows = prepared("forecasting", {"shop": ids, "day": days(60) * 2, "y": range(120)}, id="shop").rows
    assert dict(rows.frame["shop"].value_counts().rows()) == {"7": 60, "007": 60}


def test_the_id_of_an_example_is_handed_back_as_spelled(prepared):
    train = {**labelled(["a", "b"]), "key": ["1.0", "a\u00a0b"]}
    rows = prepared("classification", train, id="key", target="y", **ONCE).rows
    assert rows.frame["key"].to_list() == train["key"]


@pytest.mark.parametrize(
    "variants",
    [
        ["True", "true", "TRUE", "1", "1.0"],
        ["3", "3.0"],
        ["No", "no", "NO"],
        ["Out of stock", "out\u00a0of  stock", "Out Of Stock"],
        ["iPhone", "iphone"],
    ],
)
def test_a_label_takes_its_commonest_spelling_in_training_and_later(prepared, variants):
    usual = variants[0]
    task = prepared("classification", labelled([usual, *variants, "other"]), target="y", **ONCE).task
    assert dict(zip(task.labels, task.counts, strict=True)) == {usual: len(variants) + 1, "other": 1}
    [truth] = task.truth(read_rows(pl.DataFrame(labelled(variants)), task.schema, with_targets=True))
    assert set(truth) == {usual}


@pytest.mark.parametrize(
    "pair", [("CM7", "Cm7"), ("EbM", "Ebm"), ("III", "iii"), ("CMadd9", "Cmadd9"), ("mW", "MW")]
)
def test_codes_that_differ_in_case_are_never_merged_unasked(prepared, pair):
    with pytest.raises(UserError, match=f'exact_labels: the labels "{pair[0]}", "{pair[1]}"'):
        prepared("classification", labelled([pair[0], *pair, "diminished"]), target="y", **ONCE)
    task = prepared("classification", labelled([pair[0], "diminished"]), target="y", **ONCE).task
    [truth] = task.truth(read_rows(pl.DataFrame(labelled(pair)), task.schema, with_targets=True))
    assert tuple(truth) == pair


def test_tags_are_merged_but_codes_stay_apart(prepared):
    train = {"word": list("abcdabcd"), "y": ["Noun", "Noun", "NOUN", "a", "A", "1", "1", "1.0"]}
    assert prepared("tagging", train, target="y", **ONCE).task.labels == ["1", "A", "Noun", "a"]


@pytest.mark.parametrize(
    "trained", [["True", "False"], [1, 0], ["True", "0", "TRUE", "false", "1.0", "False"]]
)
@pytest.mark.parametrize("later", [["TRUE", "false"], [True, False], [1.0, 0.0], ["1", "False"]])
def test_a_boolean_input_reads_alike_in_every_spelling(prepared, trained, later):
    train = {"open": trained * (60 // len(trained)), "y": range(60)}
    task = prepared("regression", train, target="y", window=2, **ONCE).task

    def encoded(cells):
        rows = read_rows(pl.DataFrame({"open": cells}), task.schema, with_targets=False)
        return task.encoder.encode(rows).values.tolist()

    true, false = encoded(trained[:2])
    assert true != false and len(true) <= 2
    assert encoded(later) == [true, false]


def test_json_may_mix_the_spellings_of_a_boolean(prepared, tmp_path):
    task = prepared("regression", {"open": [1, 0] * 30, "y": range(60)}, target="y", window=2, **ONCE).task
    (tmp_path / "new.json").write_text('[{"open": true}, {"open": 0}, {"open": "TRUE"}, {"open": 1.0}]')
    rows = read_rows(tmp_path / "new.json", task.schema, with_targets=False)
    assert rows.frame["open"].to_list() == [1, 0, 1, 1]
