"""Beam search: the likeliest text that a decoder writes for each input."""

import numpy as np

from seqkit.data.batches import by_length
from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.spans import INPUTS, Array, Arrays, Examples
from seqkit.tasks.inference import Graph, memory_of, next_state, side_by_side

ROWS_CHUNK = 192  # inputs × beams
FRAMES_CHUNK = 16_384


def translate(graph: Graph, examples: Examples, limits: Array, boundary: int, beam: int) -> Array:
    """A list of tokens for each input, no longer than its limit. `boundary` opens and closes a text."""
    texts, decoder = np.empty(len(examples), object), graph.decoder

    def fill(rows: Array) -> None:
        memory = memory_of(graph(examples[rows].padded()))
        for row, tokens in zip(rows, _search(decoder, memory, limits[rows], boundary, beam), strict=True):
            texts[row] = tokens

    size = max(ROWS_CHUNK // beam, 1)
    batches = by_length(examples.main.lengths, FRAMES_CHUNK)
    side_by_side(fill, (part for batch in batches for part in np.array_split(batch, -(-len(batch) // size))))
    return texts


def _search(decoder: Graph, memory: Arrays, limits: Array, boundary: int, beam: int) -> list[list[int]]:
    """Texts are ranked by their mean log probability a token, since the sum would favour short ones."""
    best: list[list[int]] = [[] for _ in limits]
    best_means = np.full(len(limits), -np.inf)
    alive = np.arange(len(limits))  # the inputs still searched for
    written = np.full((len(alive), 1, 1), boundary, np.int32)  # (alive, beams, tokens)
    totals = np.zeros((len(alive), 1), np.float32)
    state: Arrays = {}
    attended = memory  # a row for each beam
    while len(alive):
        count, beams, steps = written.shape
        returned = decoder({INPUTS: written[:, :, -1].reshape(-1, 1)} | attended | state)
        scores = returned["outputs"].reshape(count, beams, -1)
        scores[:, :, UNKNOWN] = -np.inf
        ended = totals + scores[:, :, boundary]
        scores[:, :, boundary] = -np.inf
        scores += totals[:, :, None]
        totals, chosen = _largest(scores.reshape(count, -1), beam)

        # A text counts as finished only if its end would itself have earned a place in the beam.
        at_limit = steps > limits[alive]
        means = np.where(at_limit | (ended.max(axis=1) >= totals[:, -1]), ended.max(axis=1) / steps, -np.inf)
        for row in np.flatnonzero(means > best_means[alive]):
            best[alive[row]] = written[row, ended[row].argmax(), 1:].tolist()
            best_means[alive[row]] = means[row]
        going = np.flatnonzero(~at_limit & (totals[:, 0] / steps > best_means[alive]))

        parents, tokens = np.divmod(chosen[going], scores.shape[2])
        written = np.concatenate(
            [written[going[:, None], parents], tokens[:, :, None]], axis=2, dtype=np.int32
        )
        kept = (going[:, None] * beams + parents).ravel()
        state = {name: array[kept] for name, array in next_state(returned).items()}
        alive, totals = alive[going], totals[going]
        if beams != beam or len(alive) != count:
            attended = {name: np.repeat(array[alive], beam, axis=0) for name, array in memory.items()}
    return best


def _largest(scores: Array, count: int) -> tuple[Array, Array]:
    """Each row's largest scores in order, and their places. A few passes are faster than a partition."""
    rows = np.arange(len(scores))
    values, places = np.empty((len(scores), count), np.float32), np.empty((len(scores), count), np.int64)
    for rank in range(count):
        places[:, rank] = scores.argmax(axis=1)
        values[:, rank] = scores[rows, places[:, rank]]
        scores[rows, places[:, rank]] = -np.inf
    return values, places
