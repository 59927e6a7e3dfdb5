import numpy as np

from seqkit.data.spans import Examples, Spans


def examples():
    inputs = {
        "inputs": Spans.packed(np.arange(1, 7), np.array([1, 3, 2])),
        "future": Spans.packed(np.arange(10, 16), np.full(3, 2)),
        "static": Spans.of_rows(np.array([7, 8, 9])),
    }
    return Examples(inputs, Spans.of_rows(np.zeros(3, int)))


def test_a_batch_holds_every_input_by_name_and_only_the_main_one_is_widened():
    batch = examples().compact()[np.array([2, 0])].padded(4)
    assert {name: array.tolist() for name, array in batch.items()} == {
        "inputs": [[5, 6, 0, 0], [1, 0, 0, 0]],
        "lengths": [2, 1],
        "future": [[14, 15], [10, 11]],
        "static": [[9], [7]],
    }


def test_every_input_can_share_the_array_of_its_namesake():
    other = examples()
    shared = examples().sharing(other)
    assert all(shared.inputs[name].values is spans.values for name, spans in other.inputs.items())
