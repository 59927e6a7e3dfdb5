"""The search's own rules, with a formula in place of a network."""

import math
from dataclasses import replace

import pytest

from seqkit.errors import UserError
from seqkit.recipe.loading import load_recipe
from seqkit.training.progress import Epoch
from seqkit.tuning.search import Search
from seqkit.tuning.space import Space, ranges_around
from seqkit.tuning.storage import open_storage

RATE = "train.learning_rate"


def space_of(*overrides):
    written = load_recipe({"task": "regression", "data": {"train": "a.csv"}}, overrides, with_ranges=True)
    return Space(written.recipe, written.ranges or ranges_around(written.recipe))


def bowl(number, settings, heed):
    """Lowest at a rate of 0.01, and diverges above 0.3."""
    if settings[RATE] > 0.3:
        raise UserError("it diverged.")
    for epoch in range(1, 9):
        loss = abs(math.log10(settings[RATE]) + 2) + 1 / epoch
        heed(Epoch(epoch, loss, loss, 0, 0))
    return loss


def search(path, total, train=bowl, span=f"{RATE}=1e-6..3", seconds=math.inf):
    with open_storage(None, path) as storage:
        worker = Search(storage, "toy", space_of(span, "train.epochs=8"))
        stopped = worker.run(train, total, seconds, lambda trial: None)
        return [replace(trial, seconds=0) for trial in worker.trials()], stopped


def test_a_search_nears_the_best_and_cuts_poor_trials_short(tmp_path):
    trials, _ = search(tmp_path / "a.db", 25)
    by_outcome = {name: [one for one in trials if one.outcome == name] for name in ("finished", "pruned")}
    assert 0.005 < min(by_outcome["finished"], key=lambda one: one.validation_loss).settings[RATE] < 0.02
    assert {trial.epochs for trial in by_outcome["pruned"]} == {2}
    assert {trial.outcome for trial in trials if trial.settings[RATE] > 0.3} == {"failed"}


def test_an_interrupted_search_ends_as_one_that_was_not(tmp_path):
    ran = []

    def interrupted(number, settings, heed):
        ran.append(number)
        if number in (1, 9) and ran.count(number) == 1:
            raise KeyboardInterrupt
        return bowl(number, settings, heed)

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            search(tmp_path / "a.db", 10, interrupted)
    assert search(tmp_path / "a.db", 10, interrupted) == search(tmp_path / "b.db", 10)
    assert ran == [1, *range(1, 10), 9, 10]


def test_settings_that_keep_killing_the_process_are_given_up(tmp_path):
    fatal = []

    def deadly(number, settings, heed):
        if number == 2 and settings in (fatal or [settings]):
            fatal.append(settings)
            raise MemoryError
        return 1.0

    for _ in range(2):
        with pytest.raises(MemoryError):
            search(tmp_path / "a.db", 2, deadly)
    assert len(search(tmp_path / "a.db", 2, deadly)[0]) == 2


def test_no_settings_are_tried_twice(tmp_path):
    trials, stopped = search(tmp_path / "a.db", 9, lambda *_: 1.0, "layers=gru(3..6)")
    assert sorted(trial.settings["layers.1.units"] for trial in trials) == [3, 4, 5, 6]
    assert stopped == "found no more settings to try"


def test_the_time_limit_cuts_a_trial_short(tmp_path):
    def endless(number, settings, heed):
        while True:
            heed(None)

    assert search(tmp_path / "a.db", 5, endless, seconds=0.5) == ([], "reached its time limit")


def test_the_default_search_varies_both_chains_around_the_recipe():
    space = space_of("layers=conv(8, 3) → mlstm(200) → dropout(0.9)", "decoder=gru(4, dropout=0.1) → dense")
    assert {name: (span.low, span.high) for name, span in space.ranges.items()} == {
        RATE: (0.001, 0.02),
        "train.batch_size": (16, 64),
        "train.weight_decay": (0, 0.3),
        "layers.2.units": (64, 256),
        "layers.3.rate": (0, 0.9),
        "decoder.1.units": (2, 64),
        "decoder.1.dropout": (0, 0.5),
    }
    assert space.recipe_with(space.start).model_dump() == space.recipe.model_dump()
    recipe = space.recipe_with({"decoder.1.units": 9, RATE: 0.5, "train.batch_size": 7})
    assert recipe.decoder == "gru(9, dropout=0.1) → dense"
    assert (recipe.train.learning_rate, recipe.train.batch_size) == (0.5, 7)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "a.db").write_text("my notes\n" * 100)
    with pytest.raises(UserError, match="a search cannot be kept here"):
        search(path, 1)
    assert path.read_text() == "my notes\n" * 100
