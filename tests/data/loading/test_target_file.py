"""Each input meets its own target, and nothing but the input reaches the network."""

import io
import sys
import wave
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from seqkit.data.dataset import load_dataset, read_rows
from seqkit.errors import UserError
from seqkit.formats.guards import TooLarge
from seqkit.recipe.loading import load_recipe
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.registry import task_named

ENGLISH = [f"I see {number} cats." for number in range(20)]
FRENCH = [f"Je vois {number} chats." for number in range(20)]
PAIRS = list(zip(ENGLISH, FRENCH, strict=True))
NAMED = {"columns": ["en", "fr"], "target": "fr"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, notes):
    monkeypatch.chdir(tmp_path)


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def record(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with wave.open(name, "w") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))


def loaded(train, task="translation", **keys):
    recipe = load_recipe({"task": task, "data": {"train": train, **keys}}).recipe
    return load_dataset(recipe.data, task_named(task).task_layout)


def pairs_in(dataset):
    rows = dataset.rows.frame.select(*dataset.schema.inputs, *dataset.schema.targets).rows()
    return [(Path(given).name, target) for given, target in rows]


def inputs_in(source, dataset):
    return read_rows(source, dataset.schema, False).frame[next(iter(dataset.schema.inputs))].to_list()


@pytest.mark.parametrize("name", ["pairs.txt", "pairs.csv"])
@pytest.mark.parametrize("mark", ["\t", ","])
@pytest.mark.parametrize(
    ("header", "keys"), [([], NAMED), ([("en", "fr")], {"target": "fr"}), ([], {"target": "column_2"})]
)
def test_predicting_on_pairs_reads_the_inputs_and_plain_lines_stay_whole(name, mark, header, keys):
    dataset = loaded(write(name, map(mark.join, header + PAIRS)), **keys)
    if header or (name, mark) != ("pairs.txt", ","):
        assert inputs_in(name, dataset) == ENGLISH
    lines = [f"Well, I see {number}." for number in range(12)]
    assert inputs_in(write("new.txt", lines), dataset) == lines


@pytest.mark.parametrize(("keys", "names"), [(NAMED, "en,fr"), ({"target": "column_2"}, "column_1,column_2")])
def test_lines_that_may_be_pairs_or_inputs_need_a_header(keys, names):
    dataset, lines = loaded(write("pairs.txt", map(",".join, PAIRS)), **keys), ["1,000", "2,500", "3,250"]
    assert len(read_rows("pairs.txt", dataset.schema, with_targets=True)) == len(PAIRS)
    with pytest.raises(UserError, match=f'alone, or "{names}"'):
        inputs_in(write("new.txt", lines), dataset)
    assert inputs_in(write("new.csv", [names, *lines]), dataset) == ["1", "2", "3"]
    for alone in (lines, ["a,b c", "d,e f"]):
        assert inputs_in(write("new.csv", [names.split(",")[0], *alone]), dataset) == alone


def test_piped_pairs_and_piped_json_give_the_inputs(monkeypatch):
    dataset = loaded(write("pairs.txt", map("\t".join, PAIRS)), **NAMED)
    for content in (b"Go.\tVa.\nRun.\tCours.\n", b'["Go.", "Run."]'):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert inputs_in("-", dataset) == ["Go.", "Run."]


def test_pairs_without_their_header_are_refused():
    dataset = loaded(write("pairs.tsv", ["en\tfr", *map("\t".join, PAIRS)]), target="fr")
    with pytest.raises(UserError, match="columns between tabs"):
        inputs_in(write("new.txt", map("\t".join, PAIRS)), dataset)


def test_a_third_column_must_be_named():
    name = write("pairs.txt", (f"{en}\t{fr}\tCC-BY 2.0" for en, fr in PAIRS))
    with pytest.raises(UserError, match="Name all the columns"):
        loaded(name, **NAMED)
    dataset = loaded(name, columns=["en", "fr", "credit"], inputs="en", target="fr")
    assert pairs_in(dataset) == PAIRS and inputs_in(name, dataset) == ENGLISH
    lines = ["Well, go.", "Yes, run."]
    assert inputs_in(write("new.txt", lines), dataset) == lines


def test_aligned_lists_are_compared_file_by_file():
    inputs = [write("1.en", ENGLISH[:11]), write("2.en", ENGLISH[11:])]
    targets = [write("1.fr", FRENCH[:10]), write("2.fr", FRENCH[10:])]
    with pytest.raises(UserError, match=r"1\.fr.*found 10 targets.*11 rows") as refusal:
        loaded({"inputs": inputs, "target": targets})
    assert "data.id" not in str(refusal.value)
    write("1.fr", [*FRENCH[:11], "", " "])
    write("2.fr", FRENCH[11:])
    assert pairs_in(loaded({"inputs": inputs, "target": targets})) == PAIRS


def test_a_language_is_not_taken_for_a_format():
    assert pairs_in(loaded({"inputs": write("a.ts", ENGLISH), "target": write("a.fa", FRENCH)})) == PAIRS
    fasta = write("genes.fa", (f">gene{number}\n{'AC' * number}G" for number in range(20)))
    assert pairs_in(loaded({"inputs": fasta, "target": "a.fa"}))[1] == ("ACG", FRENCH[1])


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("said.csv", ["clip,said"], "clips/{0}.wav,word{0}"),
        ("said.csv", ["said,clip"], "word{0},{0}"),
        ("said.txt", [], "{0}.wav\tword{0}"),
    ],
)
def test_media_meets_the_row_that_names_it(name, header, row):
    record(*(f"clips/{number}.wav" for number in range(12)))
    pair = {"inputs": "clips", "target": write(name, header + [row.format(11 - at) for at in range(12)])}
    assert set(pairs_in(loaded(pair))) == {(f"{number}.wav", f"word{number}") for number in range(12)}
    Path("clips/3.wav").rename("clips/30.wav")
    with pytest.raises(UserError, match="names no one file"):
        loaded(pair)
    record("clips/3.wav")
    with pytest.raises(UserError, match=r"1 target missing.*30\.wav"):
        loaded(pair)


def test_unnamed_targets_follow_the_numbers_of_the_files(notes):
    record(*(f"clips/{number}.wav" for number in range(20)))
    dataset = loaded({"inputs": "clips", "target": write("said.txt", FRENCH)})
    assert pairs_in(dataset) == [(f"{number}.wav", FRENCH[number]) for number in range(20)]
    assert any("names no files" in note for note in notes)


def test_linked_classes_are_read_once():
    record(*(f"{folder}/{number}.wav" for folder in ("data/b", "elsewhere") for number in range(5)))
    for link, target in (("data/c", "../elsewhere"), ("data/a", "b"), ("data/b/up", "../..")):
        Path(link).symlink_to(target)
    assert [label for _, label in pairs_in(loaded("data", "classification"))] == ["b"] * 5 + ["c"] * 5


def test_the_parts_of_a_split_are_not_classes(notes):
    record(*(f"data/{part}/{label}/{n}.wav" for part in ("train", "test") for label in "ab" for n in "123"))
    with pytest.raises(UserError, match=r"`train: .*data/train`"):
        loaded("data", "classification")
    Path("data/test").rename("data/bus")
    assert {label for _, label in pairs_in(loaded("data", "classification"))} == {"train", "bus"}
    assert any("only the first folder is the label of 12 files" in note for note in notes)


def test_only_a_ground_truth_file_is_found_by_a_shorter_stem():
    record("data/talk.5.wav", "data/scan.bin.wav")
    write("data/talk.txt", ["the whole talk"])
    write("data/scan.gt.txt", ["a line"])
    found = pairs_in(loaded("data", "transcription", validation=0, test=0))
    assert [pair for pair in found if pair[1]] == [("scan.bin.wav", "a line")]


def test_an_id_for_each_row_keeps_equal_inputs_together():
    frame = pl.DataFrame({"row": range(60), "en": ENGLISH * 3, "fr": FRENCH * 3})
    rows = loaded(frame, id="row", target="fr").rows
    assert len(set(rows.part)) == 3 and len(set(zip(rows.frame["en"], rows.part, strict=True))) == 20


def test_an_empty_text_keeps_its_number():
    dataset = loaded(write("a.conll", ["go\tO", "Rome\tB-LOC", ""] * 10), "tagging")
    rows = read_rows(["go to Rome", "", "fly home"], dataset.schema, False)
    assert rows.frame["sequence"].cast(int).to_list() == [1, 1, 1, 3, 3]


def test_collapsed_white_space_is_counted(prepared, notes):
    targets = ["a\nb", "a  b", " a b  ", *FRENCH[3:]]
    prepared("translation", pl.DataFrame({"en": ENGLISH, "fr": targets}), target="fr", validation=0, test=0)
    assert any("one space in 2 training targets" in note for note in notes)


def test_an_unnamed_series_holds_texts():
    dataset = loaded(pl.DataFrame({"en": ENGLISH, "fr": FRENCH}), target="fr")
    assert inputs_in(pd.Series(["Go.", "Run."], index=[7, 9]), dataset) == ["Go.", "Run."]


@pytest.mark.parametrize("options", [{"beam": 2.5}, {"length": "3"}, {"temperature": "hot"}])
def test_an_option_of_the_wrong_type_is_refused(options):
    with pytest.raises(UserError, match=r"must be a (whole )?number"):
        PredictOptions(**options)


def test_a_gap_past_the_limit_is_refused_before_it_is_filled(days, notes):
    schema = loaded(pl.DataFrame({"day": days(60), "units": [3, 5] * 30}), "forecasting", gaps="zero").schema
    far = pl.DataFrame({"day": days(1) + days(1, 500), "units": [3, 5]})
    with pytest.raises(TooLarge, match="501 rows"):
        read_rows(far, schema, False, max_rows=500)
    assert not any("absent" in note for note in notes)
    assert len(read_rows(far, schema, False, max_rows=501)) == 501
