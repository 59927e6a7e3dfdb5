import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqkit
from seqkit.data.encoders.text import TextEncoder
from seqkit.data.encoders.vocabulary import Vocabulary
from seqkit.data.rows import Rows
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.check import check
from seqkit.workflows.train.prepare import prepare

GERMAN = [f"Satz {number} ist\tkurz, oder?" for number in range(20)]
ENGLISH = [f'"Line" {number}, is it short?' for number in range(20)]


def pairs_of(source, **data):
    prepared = prepare(load_recipe({"task": "translation", "data": {"train": source, **data}}).recipe)
    return prepared.rows.frame.select(*prepared.task.schema.inputs, *prepared.task.schema.targets).rows()


def test_a_table_brainjs_pairs_and_aligned_files_are_the_same_pairs(tmp_path):
    pairs = list(zip(GERMAN, ENGLISH, strict=True))
    pl.DataFrame({"de": GERMAN, "en": ENGLISH}).write_csv(tmp_path / "pairs.csv")
    (tmp_path / "pairs.json").write_text(json.dumps([{"input": de, "output": en} for de, en in pairs]))
    (tmp_path / "text.de").write_text("\n".join(GERMAN) + "\n")
    (tmp_path / "text.en").write_text("\r\n".join(ENGLISH))
    assert pairs_of(tmp_path / "pairs.csv", target="en") == pairs
    assert pairs_of(tmp_path / "pairs.json") == pairs
    assert pairs_of({"inputs": tmp_path / "text.de", "target": tmp_path / "text.en"}) == pairs


def test_an_empty_line_keeps_the_files_aligned_and_a_missing_one_is_refused(tmp_path):
    files = {"inputs": tmp_path / "text.de", "target": tmp_path / "text.en"}
    files["inputs"].write_text("\n".join(GERMAN) + "\n")
    files["target"].write_text("\n".join(["", *ENGLISH[1:]]) + "\n")
    with pytest.warns(seqkit.SeqkitWarning, match="left out 1 example with no target"):
        assert pairs_of(files)[1:] == list(zip(GERMAN, ENGLISH, strict=True))[1:]
    files["target"].write_text("\n".join(ENGLISH[1:]))
    with pytest.raises(seqkit.UserError, match=r"found 19 targets, but .* has 20 rows"):
        pairs_of(files)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(
    st.lists(st.text("aÉя語7.,'-(«", min_size=1, max_size=5), min_size=1),
    st.sampled_from(["words", "characters"]),
)
def test_written_tokens_join_into_the_very_text(words, tokens):
    texts = pl.Series([" ".join(words) + "\u202f!"])
    encoding = TextEncoder(
        column="", tokens=tokens, lowercase=False, split_punctuation=True, framed=True, spaced=True
    )
    rows = Rows(texts.to_frame(), np.ones(1, bool), "")
    encoding.vocabulary = Vocabulary.fit(encoding.tokens_in(rows), 1000)
    assert encoding.decode(encoding.encode_column(texts, "").values.tolist()) == texts[0]


def test_unseen_inputs_are_translated_without_tensorflow(trained, shell):
    run, _ = trained("translation")
    for options in ([], ["--beam", "1"]):
        outcome = shell("predict", run.path, "--text", "4411", *options, tensorflow=False)
        assert outcome.table()["prediction"].to_list() == ["one one four four."]


def test_any_of_an_inputs_targets_is_right(trained):
    run, _ = trained("translation")
    rows = pl.DataFrame({"digits": ["123", "123", "321"], "words": ["other", "three two one.", "other"]})
    assert run.evaluate(rows)["metrics"]["exact_match"] == 0.5


def test_numbers_are_translated_too(train, tmp_path):
    rises = np.random.default_rng(0).random(80) < 0.5
    steps = [np.linspace(0, 1 if up else -1, 5).tolist() for up in rises]
    rows = pl.DataFrame({"steps": steps, "said": np.where(rises, "it goes up", "it falls")})
    rows.write_parquet(tmp_path / "rows.parquet")
    data = {"train": tmp_path / "rows.parquet", "target": "said", "test": 0, "validation": 0}
    recipe = {"task": "translation", "data": data, "layers": "gru(8)", "decoder": "gru(16)"}
    run = train(recipe | {"train": {"epochs": 20, "learning_rate": 0.02}}, tmp_path / "run")
    assert run.predict(rows.drop("said"))["prediction"].equals(rows["said"])


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("translation", {"decoder": "bilstm(4)"}, "decoder.*would see the future"),
        ("translation", {"decoder": "lsmt(4)"}, "decoder.*Did you mean"),
        ("translation", {"layers": "lstm(4) → attention"}, "layers.*joins all steps into one"),
        ("regression", {"decoder": "lstm(4)"}, "decoder.*no meaning for regression"),
    ],
)
def test_a_chain_in_the_wrong_place_is_refused(toy, task, keys, message):
    with pytest.raises(seqkit.UserError, match=message):
        check(toy(task).keys() | keys, (), verbose=False)
