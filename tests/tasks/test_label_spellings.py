import polars as pl
import pytest

from seqkit.data.dataset import read_rows
from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare


def texts(labels):
    return pl.DataFrame({"text": ["text" + " more" * row for row in range(len(labels))], "label": labels})


def task_for(labels, **keys):
    data = {"train": texts(labels), "target": "label", "validation": 0, "test": 0, **keys}
    with collect_notes() as notes:
        return prepare(load_recipe({"task": "classification", "data": data}).recipe).task, notes


def test_words_take_their_commonest_spelling_in_training_and_later():
    task, notes = task_for(["SPAM", "Spam", "Spam", "not spam", "not spam", "Not  spam"])
    assert dict(zip(task.labels, task.counts, strict=True)) == {"Spam": 3, "not spam": 3}
    assert len(notes) == 1 and 'label in 2 rows, such as "SPAM" as "Spam"' in notes[0]
    with collect_notes():
        [truth] = task.truth(read_rows(texts(["spam", "NOT SPAM", "eggs"]), task.schema, with_targets=True))
    assert truth.to_list() == ["Spam", "not spam", "eggs"]


def test_short_codes_are_refused_until_the_recipe_decides():
    chords = ["Am", "Am", "AM", "C"]
    with pytest.raises(UserError, match=r'data\.exact_labels: the labels "Am", "AM" differ'):
        task_for(chords)
    assert task_for(chords, exact_labels=True)[0].labels == ["AM", "Am", "C"]
    assert task_for(chords, exact_labels=False)[0].labels == ["Am", "C"]
