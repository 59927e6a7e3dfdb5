from collections import Counter

import numpy as np
import pytest

from seqkit.data.rows import TEST, TRAIN, VALIDATION

COUNT = np.arange(100) + 0.5  # says which row a value came from
REVIEWS = {"text": [f"review {number}" for number in range(100)], "y": list("aaaab") * 20}


def by_part(run, name):
    return [
        run.rows.frame[name].filter(run.rows.part == part).to_list() for part in (TRAIN, VALIDATION, TEST)
    ]


def sizes(run):
    return np.bincount(run.rows.part, minlength=3).tolist()


def are_apart(parts):
    return all(parts) and sum(len(set(part)) for part in parts) == len(set().union(*parts))


@pytest.mark.parametrize(
    ("cuts", "expected"),
    [
        ({}, [70, 15, 15]),
        ({"validation": 0.1, "test": 0.3}, [60, 10, 30]),
        ({"validation": 7, "test": 1}, [92, 7, 1]),
        ({"test": 0}, [85, 15, 0]),
        ({"validation": 0.0}, [85, 0, 15]),
    ],
)
@pytest.mark.parametrize("rule", ["random", "time"])
def test_a_cut_is_a_share_a_count_or_nothing(prepared, rule, cuts, expected):
    assert sizes(prepared("classification", REVIEWS, target="y", split=rule, **cuts)) == expected


def test_a_random_split_keeps_the_share_of_each_class(prepared):
    run = prepared("classification", REVIEWS, target="y")
    assert [Counter(labels)["b"] for labels in by_part(run, "y")] == [14, 3, 3]


def test_the_only_example_of_a_class_is_trained_on(prepared):
    run = prepared("classification", REVIEWS | {"y": ["a"] * 99 + ["b"]}, target="y", test=0.6)
    assert "b" in by_part(run, "y")[TRAIN]


@pytest.mark.parametrize("spelling", ["review {}", "[{}, 1]"])
def test_identical_inputs_stay_on_one_side(prepared, spelling):
    run = prepared(
        "classification", REVIEWS | {"text": [spelling.format(n % 25) for n in range(100)]}, target="y"
    )
    assert are_apart([list(map(str, part)) for part in by_part(run, "text")])


def test_the_training_seed_does_not_move_the_split(prepared):
    first, second = (prepared("classification", REVIEWS, target="y", seed=seed) for seed in (1, 2))
    assert by_part(first, "text") == by_part(second, "text")


@pytest.mark.parametrize("keys", [{}, {"window": 2}, {"split": "unit"}])
def test_an_id_stays_on_one_side(prepared, keys):
    run = prepared(
        "regression", {"unit": np.arange(100) % 20, "v": COUNT, "y": COUNT}, id="unit", target="y", **keys
    )
    assert run.recipe.data.split == "id"
    assert are_apart(by_part(run, "unit"))


def test_a_split_column_keeps_its_groups_apart_and_is_no_input(prepared):
    run = prepared("classification", REVIEWS | {"author": np.arange(100) % 10}, target="y", split="author")
    assert run.recipe.data.inputs == ["text"]
    assert are_apart([[text[-1] for text in part] for part in by_part(run, "text")])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["Train", "train", "dev", "test"], [50, 25, 25]),
        (["train", "train", "train", "validation"], [75, 25, 0]),
        (["test", "train", "train", "train", "train"], [68, 12, 20]),
    ],
)
def test_a_column_that_states_the_parts_is_obeyed(prepared, words, expected):
    run = prepared("classification", REVIEWS | {"part": np.resize(words, 100)}, target="y", split="part")
    assert sizes(run) == expected
    assert by_part(run, "text")[TEST] == [
        text for text, word in zip(REVIEWS["text"], np.resize(words, 100), strict=True) if word == "test"
    ]


def test_a_group_that_is_called_like_a_part_is_still_a_group(prepared):
    teams = np.repeat(["dev", "sales", "legal", "press", "train"], 20)
    assert sizes(prepared("classification", REVIEWS | {"team": teams}, target="y", split="team")) == [
        60,
        20,
        20,
    ]


def test_a_test_file_is_the_test_and_validation_is_still_cut(prepared):
    run = prepared("classification", REVIEWS, target="y", test={"y": ["a", "b"], "text": ["so so", "no no"]})
    assert sizes(run) == [85, 15, 2]
    assert by_part(run, "text")[TEST] == ["so so", "no no"]


@pytest.mark.parametrize("keys", [{}, {"split": "day"}, {"split": "Day", "time": "day"}])
def test_windows_over_dates_are_tested_on_the_last_days(prepared, days, keys):
    table = {"day": days(100)[::-1], "v": COUNT, "y": COUNT}
    run = prepared("regression", table, target="y", window=3, **keys)
    assert by_part(run, "day") == [days(70), days(15, 70), days(15, 85)]


def test_one_date_cuts_series_of_different_lengths(prepared, days):
    table = {"shop": ["a"] * 60 + ["b"] * 40, "day": days(60) + days(40, 15), "v": COUNT}
    train, validation, test = by_part(prepared("forecasting", table, id="shop"), "day")
    assert max(train) < min(validation) <= max(validation) < min(test)


def test_a_count_of_dated_examples_counts_examples_and_not_dates(prepared, days):
    run = prepared(
        "classification", REVIEWS | {"day": days(20) * 5}, target="y", time="day", split="time", test=10
    )
    assert sorted(by_part(run, "day")[TEST]) == sorted(days(2, 18) * 5)


def test_a_forecast_belongs_where_its_whole_horizon_does(prepared):
    run = prepared("forecasting", {"v": COUNT}, window=8, horizon=3)
    targets = [part.targets.padded() for part in run.parts]
    assert [(part.min(), part.max()) for part in targets] == [(8.5, 69.5), (70.5, 84.5), (85.5, 99.5)]
    assert run.parts[TEST].main.padded()[0].ravel().tolist() == list(COUNT[77:85])


@pytest.mark.parametrize(("task", "keys"), [("forecasting", {"horizon": 2}), ("regression", {"inputs": "x"})])
@pytest.mark.parametrize(
    "groups",
    [np.repeat(["train", "test", "train", "dev", "train"], 20), np.arange(100) // 10],
    ids=["stated", "groups"],
)
def test_no_training_example_reads_a_held_out_row(prepared, task, keys, groups):
    run = prepared(task, {"x": COUNT, "v": COUNT, "g": groups}, target="v", window=4, split="g", **keys)
    held_out = run.rows.part != TRAIN
    assert held_out.sum() >= 30
    assert not (run.parts[TRAIN].main.covered() & held_out).any()
    assert not (run.parts[TRAIN].targets.covered() & held_out).any()


def test_an_absent_row_stays_with_the_group_around_it(prepared):
    times = np.setdiff1d(np.arange(110), np.arange(5, 110, 11))
    run = prepared("forecasting", {"t": times, "v": COUNT, "g": times // 11}, time="t", window=2, split="g")
    assert are_apart([[time // 11 for time in part] for part in by_part(run, "t")])


def test_a_later_file_continues_the_training_series(prepared, days):
    later = {"day": days(10, 100), "v": COUNT[:10] + 100}
    test = prepared("forecasting", {"day": days(100), "v": COUNT}, test=later, window=4).parts[TEST]
    assert test.targets.padded().ravel().tolist() == list(later["v"])
    assert test.main.padded()[0].ravel().tolist() == list(COUNT[-4:])


def test_a_file_whose_times_overlap_is_a_series_of_its_own(prepared, days, notes):
    other = {"day": days(10, 95), "v": -COUNT[:10]}
    run = prepared("forecasting", {"day": days(100), "v": COUNT}, test=other, window=4)
    assert run.parts[TEST].targets.padded().ravel().tolist() == list(other["v"][4:])
    assert run.parts[TEST].main.padded().max() < 0 < run.parts[TRAIN].main.padded().min()
    assert any("overlap" in note for note in notes)


def test_running_text_is_tested_on_its_end_and_cut_between_words(prepared, tmp_path):
    text = " ".join(f"word{number}" for number in range(100, 200))
    (tmp_path / "book.txt").write_text(text)
    pieces = [piece for [piece] in by_part(prepared("text-generation", str(tmp_path / "book.txt")), "text")]
    assert "".join(pieces) == text
    assert [len(piece.split()) for piece in pieces] == [70, 15, 15]


def test_lines_are_split_whole(prepared, tmp_path):
    (tmp_path / "names.txt").write_text("\n".join(REVIEWS["text"]) + "\n\n")
    parts = by_part(prepared("text-generation", str(tmp_path / "names.txt"), layout="lines"), "text")
    assert [len(part) for part in parts] == [70, 15, 15]
    assert set().union(*parts) == set(REVIEWS["text"])
