from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from seqkit.data.encoders.vocabulary import Vocabulary
from seqkit.data.rows import TEST, TRAIN, VALIDATION
from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare


@pytest.fixture
def file(tmp_path):
    def write(name="data", **columns):
        pl.DataFrame(columns).write_csv(tmp_path / f"{name}.csv")
        return str(tmp_path / f"{name}.csv")

    return write


def prepared(task, **data):
    with collect_notes() as notes:
        return prepare(load_recipe({"task": task, "data": data}).recipe), " ".join(notes)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def hours(numbers):
    return [datetime(2024, 1, 1) + timedelta(hours=number) for number in numbers]


def test_the_training_file_is_refused_as_the_test_set(file):
    data = file(y=noise(60))
    with pytest.raises(UserError, match="this is the training data"):
        prepared("forecasting", train=data, test=data)


def test_one_file_as_validation_and_test_is_scored_as_validation(file):
    later = file("later", y=noise(12, 1))
    run, _ = prepared("forecasting", train=file(y=noise(90)), validation=later, test=later, horizon=12)
    assert (run.scored_part, len(run.rows), run.recipe.train.last_fit) == (VALIDATION, 102, 0)


def test_a_validation_file_continues_the_series_with_no_test_cut_before_it(file):
    files = {"train": file(y=noise(200)), "validation": file("later", y=noise(30, 1)), "horizon": 14}
    assert [len(part) for part in prepared("forecasting", **files)[0].parts[1:]] == [17, 0]
    with pytest.raises(UserError, match="would come before"):
        prepared("forecasting", **files, test=0.2)


def test_a_stray_time_among_the_test_rows_does_not_change_the_spacing(file):
    times = hours([*range(399), 399.2])
    assert (
        prepared("forecasting", train=file(t=times, y=noise(400)))[0].task.schema.spacing.describe()
        == "hourly"
    )


def test_known_inputs_cannot_mark_the_rows_that_are_zero(file):
    data = file(t=hours(n for n in range(200) if n % 9), y=noise(177), price=noise(177, 1))
    with pytest.raises(UserError, match="22 rows are absent"):
        prepared("forecasting", train=data, target="y", known="price", gaps="zero")


def test_a_label_seen_only_in_validation_does_not_stop_the_last_baseline(file):
    labels = ["z" if 230 <= row < 235 else "ab"[row % 2] for row in range(300)]
    run, _ = prepared("classification", train=file(x=noise(300), y=labels), target="y", window=5)
    assert run.task.baselines(run.last_examples[VALIDATION])[0](run.parts[TEST]).shape == (45, 2)


def test_a_split_column_that_interleaves_sequences_asks_for_an_id(file):
    data = file(who=list("abcd") * 30, x=noise(120), y=noise(120, 1))
    with pytest.raises(UserError, match=r"add it to data\.id"):
        prepared("regression", train=data, target="y", window=5, split="who")


def test_a_random_split_keeps_identical_sequences_of_steps_together(file):
    data = file(id=np.repeat(range(60), 4), x=np.tile(noise(80), 3), y=np.repeat(noise(60), 4))
    run, _ = prepared("regression", train=data, id="id", target="y", split="random")
    trained, tested = ({row.tobytes() for row in run.parts[part].main.padded()} for part in (TRAIN, TEST))
    assert tested and not trained & tested


def test_a_target_that_changes_within_an_id_is_counted(file):
    data = file(id=np.repeat(range(20), 3), x=noise(60), y=[0, 1, 1] * 10 + [0, 0, 0] * 10)
    assert "changes within 10 sequences" in prepared("classification", train=data, id="id", target="y")[1]


def test_a_series_too_short_to_score_is_counted(file):
    data = file(id=["a"] * 200 + ["b"] * 9, t=hours([*range(200), *range(191, 200)]), y=noise(209))
    assert "too few rows" not in prepared("forecasting", train=data, id="id", horizon=8)[1]
    assert 'to score in 1 series ("b")' in prepared("forecasting", train=data, id="id", horizon=9)[1]


def test_labels_that_a_frame_respelled_are_still_known():
    values = pl.Series(["1.0", "true", "7", "2", None])
    assert Vocabulary(entries=["1", "True", "007", "2.0"]).encode_labels(values).tolist() == [1, 2, 0, 4, 0]


def test_a_column_of_years_is_the_time_and_not_a_target(file):
    run, notes = prepared("forecasting", train=file(Year=range(1950, 2020), y=noise(70)))
    assert (run.recipe.data.time, run.recipe.data.target) == (["Year"], ["y"])
    assert 'Took "Year" as the time' in notes
