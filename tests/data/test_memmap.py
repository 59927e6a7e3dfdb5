"""A .npy file that stays on disk gives what the same array gives in memory."""

import os

import numpy as np
import pytest

import seqkit
from seqkit.data import memmap, spans
from seqkit.data.encoders.scaling import Scaling
from seqkit.data.fingerprints import hash_spans, of_column
from seqkit.data.rows import TRAIN
from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.loading import load_recipe
from seqkit.workflows.train.prepare import prepare

RANDOM = np.random.default_rng(0)
X = np.exp(RANDOM.normal(size=(60, 6, 3)))
X[RANDOM.random(X.shape) < 0.1] = np.nan
X[40:] = X[:20]  # copies, which a split keeps on one side
Y = np.arange(60) % 2


@pytest.fixture(autouse=True)
def little_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(memmap, "MAX_IN_MEMORY", 0)
    monkeypatch.setattr(spans, "PIECE", 100)
    monkeypatch.chdir(tmp_path)


def saved(name, x, y):
    np.save(f"{name}.npy", x)
    np.save(f"{name}_y.npy", y)
    return {"inputs": f"{name}.npy", "target": f"{name}_y.npy"}


def zipped(name, x, y):
    np.savez(name, x=x, y=y)
    return f"{name}.npz"


def recipe(train, **data):
    return {"task": "classification", "data": {"train": train, "target": "y", **data}}


def prepared(train, **data):
    with collect_notes() as notes:
        return prepare(load_recipe(recipe(train, **data), []).recipe), notes


def assert_same_examples(ours, theirs):
    assert ours.task.encoder.scaling.mean == pytest.approx(theirs.task.encoder.scaling.mean)
    for mine, other in zip(ours.parts, theirs.parts, strict=True):
        assert mine.origins.tolist() == other.origins.tolist()
        order = np.random.default_rng(0).permutation(len(mine))
        for pick in (lambda one: one, lambda one, order=order: one[order].last(2)):
            np.testing.assert_array_equal(pick(mine.main).padded(), pick(other.main).padded())
            assert hash_spans(pick(mine.main)).tolist() == hash_spans(pick(other.main)).tolist()
    assert of_column(ours.rows.frame["x"], "sequence") == of_column(theirs.rows.frame["x"], "sequence")


@pytest.mark.parametrize(
    "x", [X, np.asfortranarray(X), X.astype(">f4"), X[..., 0], np.nan_to_num(9 * X).astype(np.int16)]
)
def test_an_array_on_disk_gives_the_examples_that_it_gives_in_memory(x):
    (ours, notes), (theirs, their_notes) = prepared(saved("a", x, Y)), prepared(zipped("a", x, Y))
    assert not len(ours.parts[TRAIN].main.values)
    assert_same_examples(ours, theirs)
    assert notes == [one.replace(".npz", ".npy") for one in their_notes]


def test_files_of_unequal_lengths_and_formats_are_joined():
    arrays = {"a": (X[:30], Y[:30]), "b": (X[30:50, :4], Y[30:50]), "c": (X[50:, :5], Y[50:])}
    first, second, test = (saved(name, *pair) for name, pair in arrays.items())
    *train, zipped_test = (zipped(name, *pair) for name, pair in arrays.items())
    both = {key: [first[key], second[key]] for key in first}
    ours, theirs = prepared(both, test=test)[0], prepared(train, test=zipped_test)[0]
    assert not len(ours.parts[TRAIN].main.values)
    assert_same_examples(ours, theirs)
    assert_same_examples(prepared(both, test=zipped_test)[0], theirs)


def test_labels_may_be_saved_as_a_column():
    assert prepared(saved("a", X, 20_000_001 + Y[:, None]))[0].task.labels == ["20000001", "20000002"]


def test_examples_far_apart_are_read_up_to_the_end_of_the_file():
    x = np.arange(3000.0).reshape(500, 6, 1)
    inputs = prepared(saved("a", x, np.arange(500) % 2), validation=0, test=0)[0].parts[TRAIN].main
    np.testing.assert_array_equal(inputs[np.array([499, 0])].padded(), x[[499, 0]])


def test_the_test_examples_do_not_move_the_scaling():
    train = saved("a", X[:40], Y[:40])
    fits = [prepared(train, test=saved("b", scale * X[40:], Y[40:]))[0].task.encoder for scale in (2, 1000)]
    assert fits[0] == fits[1]


@pytest.mark.parametrize("log", [False, True])
def test_scaling_in_pieces_is_that_of_the_whole(log):
    values = np.random.default_rng(0).lognormal(size=(5000, 2))
    values[::7, 0], values[::9, 1] = np.nan, 0
    scaling = Scaling()
    scaling.add_in_chunks(lambda: np.array_split(values, 37), 2, len(values), log)
    if log:
        knees = [np.quantile(own[own > 0], 0.001) for own in values.T] / np.array([10, 1])
        assert scaling.knee == pytest.approx(knees)
        values = np.arcsinh(values / knees)
    assert scaling.mean == pytest.approx(np.nanmean(values, axis=0))
    assert scaling.spread == pytest.approx(np.nanstd(values, axis=0))


@pytest.mark.filterwarnings("ignore:.*missing inputs")
def test_a_run_from_disk_is_the_run_from_memory():
    sources, settings = (
        (saved("a", X, Y), zipped("a", X, Y)),
        {"layers": "gru(4) → dense", "train": {"epochs": 2}},
    )
    ours, theirs = (
        seqkit.train(recipe(source) | settings, out=f"run{at}") for at, source in enumerate(sources)
    )
    assert ours.evaluate()["metrics"] == theirs.evaluate()["metrics"]
    assert ours.predict("a.npy").equals(theirs.predict(X))


def test_a_value_too_large_is_named_by_its_row():
    x = X.copy()
    x[47, 5, 2] = 1e200
    with pytest.raises(UserError, match=r"a\.npy, row 48.*too large"):
        prepared(saved("a", x, Y))


def test_a_file_cut_short_is_refused():
    source = saved("a", X, Y)
    os.truncate("a.npy", 1000)
    with pytest.raises(UserError, match=r"not a whole \.npy file"):
        prepared(source)


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_file_that_changes_is_never_read_as_if_it_had_not(monkeypatch, in_memory):
    monkeypatch.setattr(memmap, "MAX_IN_MEMORY", X.size * in_memory)
    inputs = prepared(saved("a", X, Y))[0].parts[TRAIN].main
    before = inputs.padded()
    np.save("a.npy", 2 * X)
    os.utime("a.npy", (0, 0))  # a coarse clock may not have moved
    if in_memory:
        np.testing.assert_array_equal(inputs.padded(), before)
    else:
        with pytest.raises(UserError, match="changed or removed"):
            inputs.padded()
