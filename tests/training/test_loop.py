from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from seqkit.data.spans import Spans
from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.keys import Train
from seqkit.training import checkpoints, loop
from seqkit.training.distribute.replicas import Replicas
from seqkit.training.loop import Trainer
from seqkit.training.schedule import FINAL_RATE

RANDOM = "lstm(3, dropout=0.2, recurrent_dropout=0.2) → dropout(0.2)"


def weights_of(network):
    return np.concatenate([weight.numpy().ravel() for weight in network.weights])


@pytest.fixture
def train(build, examples):
    """Trains at six steps to an epoch, and gives the state, the weights and all that was reported."""

    def train(chain="dense", validation=examples, after_epoch=lambda _: None, more=None, folder=None, **keys):
        options = {"folder": folder, "min_gain": keys.pop("min_gain", None)}
        settings = Train(**{"batch_size": 4, "learning_rate": 0.1, **keys})
        network, run = build(chain, seed=settings.seed), SimpleNamespace(reports=[], by_epoch={})

        def watch(progress):
            run.reports.append(progress)
            if progress.finished:
                run.by_epoch[progress.epoch] = weights_of(network)
                after_epoch(progress.epoch)

        trainer = Trainer(Replicas(network), examples, validation, settings, watch, **options)
        run.first_weights, run.stopped = weights_of(network), trainer.run()
        if more and trainer.can_last_fit:
            trainer.last_fit(more)
        run.state, run.weights = trainer.state, weights_of(network)
        return run

    return train


@pytest.fixture
def contrary(examples):
    """Validation examples on which a network gets worse once it has learned a third of its task."""
    return replace(examples, targets=Spans.of_rows(examples.targets.values / 3))


def test_the_first_weights_are_kept_and_get_no_last_fit_unless_an_epoch_gains_enough(
    train, examples, tmp_path
):
    keys = {"epochs": 3, "learning_rate": 0.001, "last_fit": 1, "more": examples}
    for _ in ("trained", "resumed"):
        run = train(min_gain=0.5, folder=tmp_path, **keys)
        assert (run.state.kept_epoch, len(run.state.history)) == (0, 3)
        assert np.array_equal(run.weights, run.first_weights)
    assert train(min_gain=0.0, **keys).state.kept_epoch == 6


def test_a_last_fit_goes_on_for_its_share_of_the_kept_epochs_and_keeps_its_last_weights(train, contrary):
    run = train(epochs=4, patience=None, last_fit=0.5, more=contrary)
    assert [epoch.validation_loss is None for epoch in run.state.history] == [False] * 4 + [True] * 2
    assert np.array_equal(run.weights, run.by_epoch[6])
    assert not np.array_equal(run.weights, run.by_epoch[4])


def test_training_finds_the_rule_behind_the_targets(train):
    run = train(epochs=40, patience=None)
    np.testing.assert_allclose(run.weights, [3, 0, 0, 3, 0, 0], atol=0.02)
    assert run.state.history[-1].validation_loss < 1e-3


def test_early_stopping_keeps_the_best_weights(train, contrary):
    run = train(validation=contrary, epochs=50, patience=3, learning_rate=0.05)
    best = min(run.state.history, key=lambda epoch: epoch.validation_loss).number
    assert (run.stopped, run.state.kept_epoch) == ("stopped improving", best)
    assert 1 < best == len(run.state.history) - 3
    assert run.weights.tolist() == run.by_epoch[best].tolist() != run.by_epoch[best + 3].tolist()


def test_a_tolerance_keeps_the_latest_epoch_that_is_nearly_the_best(train, contrary):
    run = train(validation=contrary, epochs=50, patience=3, learning_rate=0.05, tolerance=0.3)
    losses = np.array([epoch.validation_loss for epoch in run.state.history])
    latest = np.flatnonzero(losses < losses.min() + 0.3)[-1] + 1
    assert losses.argmin() + 1 < run.state.kept_epoch == latest == len(losses) - 3
    assert run.weights.tolist() == run.by_epoch[latest].tolist()


def test_no_patience_runs_every_epoch_and_keeps_the_last_weights(train, contrary):
    run = train(validation=contrary, epochs=15, patience=None)
    losses = [epoch.validation_loss for epoch in run.state.history]
    assert losses[-1] > min(losses)
    assert (len(losses), run.state.step, run.state.kept_epoch) == (15, 90, 15)
    assert run.weights.tolist() == run.by_epoch[15].tolist()


def test_without_validation_examples_the_last_weights_are_kept(train, examples):
    run = train(validation=examples[:0], epochs=4, patience=1)
    assert [epoch.validation_loss for epoch in run.state.history] == [None] * 4
    assert run.weights.tolist() == run.by_epoch[4].tolist()


def test_progress_rises_to_the_whole_and_names_each_epoch_once(train):
    reports = train(epochs=3, epoch_size=8).reports
    done = [report.done for report in reports]
    assert done == sorted(done) and (done[-1], reports[-1].seconds_left) == (1, 0)
    assert [report.finished.number for report in reports if report.finished] == [1, 2, 3]


@pytest.fixture
def seconds_per_step(monkeypatch):
    """Sets a clock that moves only when a training step is taken."""

    def set_clock(seconds):
        clock, feed = SimpleNamespace(now=0.0), Trainer._feed

        def timed_feed(trainer, step):
            clock.now += seconds
            return feed(trainer, step)

        monkeypatch.setattr(Trainer, "_feed", timed_feed)
        monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    return set_clock


def test_the_time_limit_stops_within_an_epoch_with_the_rate_run_down(train, seconds_per_step):
    seconds_per_step(1.0)
    state = train(epochs=1000, time_limit=20).state
    assert (state.stretch.ended, state.step, len(state.history)) == ("reached its time limit", 20, 4)
    assert state.history[-1].learning_rate == pytest.approx(0.1 * FINAL_RATE)


def test_a_time_limit_shorter_than_a_step_still_leaves_a_model(train, seconds_per_step):
    seconds_per_step(1.0)
    state = train(time_limit=0.01).state
    assert (state.step, state.kept_epoch) == (1, 1)


def test_a_clock_too_coarse_to_see_a_step_does_no_harm(train, seconds_per_step):
    seconds_per_step(0.0)
    assert train(epochs=2).state.step == 12


def test_a_seed_repeats_exactly_however_many_steps_go_to_a_call(train, monkeypatch):
    monkeypatch.setattr(loop, "CALL_SECONDS", 0)
    singly = train(RANDOM, epochs=3, seed=1)
    monkeypatch.setattr(loop, "CALL_SECONDS", 1000)
    together = train(RANDOM, epochs=3, seed=1)
    assert len(together.reports) < len(singly.reports)
    assert together.weights.tolist() == singly.weights.tolist()
    assert [epoch.loss for epoch in together.state.history] == [epoch.loss for epoch in singly.state.history]


def test_another_seed_starts_and_ends_elsewhere(build, train):
    assert not np.allclose(weights_of(build(RANDOM, seed=1)), weights_of(build(RANDOM, seed=2)))
    assert not np.allclose(train(epochs=1, seed=1).weights, train(epochs=1, seed=2).weights)


def test_diverging_at_once_blames_the_learning_rate(train, tmp_path):
    with pytest.raises(UserError, match=r"train\.learning_rate: .* epoch 1.* Try 0\.003"):
        train(optimizer="sgd", clip_norm=None, learning_rate=1e20, folder=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_diverging_on_the_validation_rows_alone_blames_them(train, examples):
    huge = replace(examples, targets=Spans.of_rows(examples.targets.values * 1e30))
    with pytest.raises(UserError, match=r"data\.validation: .* far beyond"):
        train(validation=huge, learning_rate=0.01)


def test_a_state_that_grows_without_bound_blames_relu(train, examples):
    steps = Spans(np.ones((3000, 2), "float32"), np.zeros(24, int), np.full(24, 3000))
    with pytest.raises(UserError, match=r"layers: .* relu"):
        train("lstm(16, activation=relu)", validation=examples.with_main(steps), learning_rate=0.05)


@pytest.mark.parametrize("patience", [None, 5])
def test_diverging_later_keeps_the_last_good_weights_and_says_so(train, examples, patience):
    def spoil(epoch):
        if epoch == 2:
            examples.targets.values[:] = np.inf

    with collect_notes() as notes:
        run = train(after_epoch=spoil, patience=patience)
    assert (run.stopped, len(run.state.history)) == ("diverged", 3)
    assert run.weights.tolist() == run.by_epoch[2].tolist()
    assert "epoch 3" in notes[0] and "weights of epoch 2" in notes[0]


class Killed(BaseException):
    pass


@pytest.fixture
def kill_at_checkpoint(monkeypatch):
    """Writes a checkpoint after every step, and stops just after those with the given numbers."""

    def arm(*numbers):
        saves, save = count(1), checkpoints.save

        def save_and_die(*arguments):
            save(*arguments)
            if next(saves) in numbers:
                raise Killed

        monkeypatch.setattr(loop, "CALL_SECONDS", 0)
        monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        monkeypatch.setattr(checkpoints, "save", save_and_die)

    return arm


def test_resuming_within_and_after_epochs_ends_with_the_same_weights(
    train, contrary, kill_at_checkpoint, tmp_path
):
    keys = {"epochs": 3, "patience": 2, "last_fit": 1, "more": contrary, "validation": contrary}
    chain, deaths = "lstm(3, dropout=0.2) → dropout(0.2)", (2, 12, 18, 21)
    unbroken = train(chain, **keys)
    kill_at_checkpoint(*deaths)
    for _ in deaths:
        with pytest.raises(Killed):
            train(chain, folder=tmp_path, **keys)
    resumed = train(chain, folder=tmp_path, **keys)
    assert resumed.reports[0].last_fit
    assert resumed.weights.tolist() == unbroken.weights.tolist()
    histories = [[replace(epoch, seconds=0) for epoch in run.state.history] for run in (resumed, unbroken)]
    assert histories[0] == histories[1]


def test_a_resumed_training_has_only_the_rest_of_its_time(
    train, seconds_per_step, kill_at_checkpoint, tmp_path
):
    seconds_per_step(1.0)
    kill_at_checkpoint(9)
    with pytest.raises(Killed):
        train(epochs=1000, time_limit=20, folder=tmp_path)
    resumed = train(epochs=1000, time_limit=20, folder=tmp_path)
    assert (resumed.state.step, sum(epoch.seconds for epoch in resumed.state.history)) == (20, 20)
    assert sum(not report.finished for report in resumed.reports) == 11


def test_a_training_that_diverged_says_so_again_when_resumed(train, examples, tmp_path):
    def spoil(_):
        examples.targets.values[:] = np.inf

    with collect_notes() as notes:
        first = train(after_epoch=spoil, folder=tmp_path)
    with collect_notes() as again:
        resumed = train(folder=tmp_path)
    assert (resumed.stopped, resumed.reports, again) == ("diverged", [], notes)
    assert resumed.weights.tolist() == first.weights.tolist()


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:300] + b"?" + data[301:]])
def test_a_damaged_checkpoint_is_named(train, tmp_path, damage):
    train(epochs=1, folder=tmp_path)
    [path] = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"training\.npz: this checkpoint is damaged"):
        train(epochs=1, folder=tmp_path)
