"""Taking a network's state on through the new steps of each sequence."""

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.spans import Array
from seqkit.tasks.inference import Graph

STEPS_IN_A_CALL = 64  # a running maximum costs the square of them


def carried(graph: Graph, values: Array, rows: Rows) -> Array:
    """The outputs after each asked row. `rows.past.state` is brought up to date in place."""
    assert rows.past and rows.past.state is not None
    asked, state = rows.past.asked, rows.past.state
    left = np.bincount(rows.sequence[asked], minlength=len(rows.lengths))
    ends, places, outputs = np.cumsum(rows.lengths), [], []
    while len(active := np.flatnonzero(left)):
        count = min(int(left[active].min()), STEPS_IN_A_CALL)  # padding would reach the state
        steps = (ends - left)[active, None] + np.arange(count)
        answers, after = graph(values[steps], np.full(len(active), count), [part[active] for part in state])
        for part, new in zip(state, after, strict=True):
            part[active] = new
        places.append(steps.ravel())
        outputs.append(answers.reshape(steps.size, -1))
        left[active] -= count
    where = np.empty(len(rows), np.int64)
    where[np.concatenate(places)] = np.arange(len(asked))
    return np.asarray(np.concatenate(outputs)[where[asked]])
