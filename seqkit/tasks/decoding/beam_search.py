"""Beam search for the most likely output of a decoder."""

import numpy as np

from seqkit.data.batches import by_length
from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.spans import INPUTS, Array, Arrays, Examples
from seqkit.tasks.inference import Graph, decoder_memory, next_state, run_in_parallel

ROWS_CHUNK = 192  # inputs × beams
FRAMES_CHUNK = 16_384


def translate(graph: Graph, examples: Examples, limits: Array, boundary: int, beam: int) -> Array:
    """Returns a list of tokens for each input, up to its limit. `boundary` is the start and end token."""
    texts, decoder = np.empty(len(examples), object), graph.decoder

    def fill(rows: Array) -> None:
        memory = decoder_memory(graph(examples[rows].padded()))
        for row, tokens in zip(rows, _search(decoder, memory, limits[rows], boundary, beam), strict=True):
            texts[row] = tokens

    size = max(ROWS_CHUNK // beam, 1)
    batches = by_length(examples.main.lengths, FRAMES_CHUNK)
    run_in_parallel(
        fill, (part for batch in batches for part in np.array_split(batch, -(-len(batch) // size)))
    )
    return texts


def _search(decoder: Graph, memory: Arrays, limits: Array, boundary: int, beam: int) -> list[list[int]]:
    """Ranks hypotheses by their mean log probability per token, since the sum would favour short ones."""
    best: list[list[int]] = [[] for _ in limits]
    best_means = np.full(len(limits), -np.inf)
    active = np.arange(len(limits))  # the inputs whose search has not finished
    hypotheses = np.full((len(active), 1, 1), boundary, np.int32)  # (active, beams, tokens)
    totals = np.zeros((len(active), 1), np.float32)
    state: Arrays = {}
    beam_memory = memory  # a row for each beam
    while len(active):
        count, beams, steps = hypotheses.shape
        returned = decoder({INPUTS: hypotheses[:, :, -1].reshape(-1, 1)} | beam_memory | state)
        scores = returned["outputs"].reshape(count, beams, -1)
        scores[:, :, UNKNOWN] = -np.inf
        ended = totals + scores[:, :, boundary]
        scores[:, :, boundary] = -np.inf
        scores += totals[:, :, None]
        totals, chosen = _top_k(scores.reshape(count, -1), beam)

        # A hypothesis is finished only if its end token would itself have earned a place in the beam.
        at_limit = steps > limits[active]
        means = np.where(at_limit | (ended.max(axis=1) >= totals[:, -1]), ended.max(axis=1) / steps, -np.inf)
        for row in np.flatnonzero(means > best_means[active]):
            best[active[row]] = hypotheses[row, ended[row].argmax(), 1:].tolist()
            best_means[active[row]] = means[row]
        unfinished = np.flatnonzero(~at_limit & (totals[:, 0] / steps > best_means[active]))

        parents, tokens = np.divmod(chosen[unfinished], scores.shape[2])
        hypotheses = np.concatenate(
            [hypotheses[unfinished[:, None], parents], tokens[:, :, None]], axis=2, dtype=np.int32
        )
        kept = (unfinished[:, None] * beams + parents).ravel()
        state = {name: array[kept] for name, array in next_state(returned).items()}
        active, totals = active[unfinished], totals[unfinished]
        if beams != beam or len(active) != count:
            beam_memory = {name: np.repeat(array[active], beam, axis=0) for name, array in memory.items()}
    return best


def _top_k(scores: Array, count: int) -> tuple[Array, Array]:
    """Returns each row's top scores in order, and their indices. A few passes are faster than a partition."""
    rows = np.arange(len(scores))
    values, indices = np.empty((len(scores), count), np.float32), np.empty((len(scores), count), np.int64)
    for rank in range(count):
        indices[:, rank] = scores.argmax(axis=1)
        values[:, rank] = scores[rows, indices[:, rank]]
        scores[rows, indices[:, rank]] = -np.inf
    return values, indices
