import numpy as np
import pytest

from seqkit.data.batches import by_length, shuffled
from seqkit.data.spans import Spans

LENGTHS = {
    "equal": np.full(103, 20),
    "mixed": np.random.default_rng(0).integers(0, 60, 1500),
    "one giant": np.array([5] * 50 + [9000]),
    "empty": np.zeros(9, int),
}
each_shape = pytest.mark.parametrize("lengths", LENGTHS.values(), ids=LENGTHS)


def padded_steps(lengths, batches):
    return sum(len(batch) * lengths[batch].max() for batch in batches)


@each_shape
def test_an_epoch_holds_every_example_once(lengths):
    batches = shuffled(lengths, 16, len(lengths), seed=0, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(1 <= len(batch) <= 16 for batch in batches)


def test_a_sampled_epoch_repeats_no_example():
    chosen = np.concatenate(shuffled(LENGTHS["mixed"], 16, 400, seed=0, epoch=0))
    assert len(chosen) == len(set(chosen)) == 400


def test_batches_depend_on_the_seed_and_the_epoch_alone():
    def order(seed, epoch):
        return [batch.tolist() for batch in shuffled(LENGTHS["mixed"], 16, 1500, seed, epoch)]

    first, *others, again = order(1, 2), order(1, 3), order(2, 2), order(2, 1), order(1, 2)
    assert again == first
    assert first not in others


@pytest.mark.parametrize("shape", ["mixed", "one giant"])
def test_batches_are_mostly_not_padding(shape):
    lengths = LENGTHS[shape]
    assert padded_steps(lengths, shuffled(lengths, 16, len(lengths), 0, 0)) < 1.3 * lengths.sum()


@each_shape
def test_scoring_reads_every_example_once_within_its_budget(lengths):
    batches = list(by_length(lengths, 500))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(batch) == 1 or padded_steps(lengths, [batch]) <= 500 for batch in batches)


def test_padding_is_zero_and_never_a_neighbours_steps():
    spans = Spans(np.arange(1, 7), np.array([0, 3, 3, 5]), np.array([3, 0, 2, 1]))
    assert spans.padded().tolist() == [[1, 2, 3], [0, 0, 0], [4, 5, 0], [6, 0, 0]]
    assert spans.last(2).padded().tolist() == [[2, 3], [0, 0], [4, 5], [6, 0]]


def test_a_batch_of_empty_sequences_is_one_step_wide():
    assert Spans(np.zeros((0, 3)), np.zeros(2, int), np.zeros(2, int)).padded().shape == (2, 1, 3)
