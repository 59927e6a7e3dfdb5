"""A vocabulary keeps nothing that only one example holds."""

import pytest

ONCE = {"validation": 0, "test": 0}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_word_of_one_example_is_neither_stored_nor_quoted(prepared, notes, task):
    texts = [f"call 555{row:04}, that is 555{row:04}" for row in range(40)]
    run = prepared(task, {"text": texts, "y": [0, 1] * 20}, target="y", **ONCE)
    assert sorted(run.task.encoder.vocabulary.entries) == [",", "call", "is", "that"]
    assert notes and "555" not in "".join(notes)


def test_a_category_of_one_sequence_is_not_stored(prepared):
    names = [f"person {row // 3}" for row in range(60)]
    train = {
        "case": [row // 3 for row in range(60)],
        "name": names,
        "ward": list("ab") * 30,
        "y": list("xxxyyy") * 10,
    }
    run = prepared("classification", train, id="case", target="y", inputs=["name", "ward"], **ONCE)
    assert {name: known.entries for name, known in run.task.encoder.categories.items()} == {
        "name": [],
        "ward": ["a", "b"],
    }


def test_a_tagger_stores_no_piece_of_a_word_of_one_sentence(prepared):
    words = [word for row in range(10) for word in ("call", f"{row}" * 7, f"{row}" * 7)]
    train = {"sentence": [at // 3 for at in range(30)], "word": words, "y": ["verb", "phone", "phone"] * 10}
    entries = prepared("tagging", train, id="sentence", target="y", **ONCE).task.encoder.vocabulary.entries
    assert "word call" in entries
    assert [entry for entry in entries if entry[-1].isdigit()] == ["shape 0"]
