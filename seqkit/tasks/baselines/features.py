"""A fixed number of features for sequences of any length."""

import numpy as np

from seqkit.data.spans import Array, Spans
from seqkit.tasks.baselines.base import batches, find

SEGMENTS = 6
SUMMARIES = 7 + SEGMENTS
TOKEN_BITS = 21  # three tokens fit one int64


def summaries(spans: Spans) -> Array:
    """Returns summary statistics, (spans, SUMMARIES, features), for spans of one length."""
    steps = np.ascontiguousarray(spans.padded().swapaxes(0, 1), np.float64)  # (length, spans, features)
    length, mean = len(steps), steps.mean(axis=0)
    centred = steps - mean
    spread = np.sqrt(np.square(centred).mean(axis=0))
    time = (np.arange(length) - (length - 1) / 2) / length
    slope = np.tensordot(time, centred, 1) / (time @ time or 1)  # the rise over the whole span
    edges = np.arange(SEGMENTS + 1) * length // SEGMENTS
    segments = [steps[edges[i] : max(edges[i + 1], edges[i] + 1)].mean(axis=0) for i in range(SEGMENTS)]
    ends = [steps.min(axis=0), steps.max(axis=0), steps[0], steps[-1]]
    return np.stack([mean, spread, slope, *ends, *segments], axis=1)


def count_terms(spans: Spans, order: int) -> tuple[Array, Array, Array]:
    """Counts n-grams of up to `order` tokens, as (span, term, count), for spans of one length."""
    tokens = spans.padded().astype(np.int64) + 1  # from 1, so n-grams of different orders never share a key
    ngrams = [tokens]
    for back in range(1, order):
        ngrams.append(ngrams[-1][:, :-1] << TOKEN_BITS | tokens[:, back:])
    terms = np.sort(np.hstack(ngrams), axis=1)
    is_first = np.diff(terms, axis=1, prepend=0) != 0
    firsts = np.flatnonzero(is_first)
    return firsts // terms.shape[1], terms[is_first], np.diff(firsts, append=terms.size)


def common_terms(spans: Spans, order: int, max_terms: int) -> tuple[Array, Array]:
    """Returns the sorted terms that the most spans hold, and their inverse document frequencies."""
    span_terms = [count_terms(spans[rows], order)[1] for rows in batches(spans, order)]
    terms, frequencies = np.unique(np.concatenate(span_terms), return_counts=True)
    kept = np.sort(np.argsort(-frequencies, kind="stable")[:max_terms])
    return terms[kept], (1 + np.log(len(spans) / frequencies[kept])).astype(np.float32)


def tf_idf(spans: Spans, order: int, terms: Array, idf: Array) -> tuple[Array, Array, Array]:
    """Returns a sparse matrix with rows of unit length, as (span, column, value), for spans of one length."""
    rows, span_terms, counts = count_terms(spans, order)
    columns = find(terms, span_terms)
    rows, columns, counts = (part[columns >= 0] for part in (rows, columns, counts))
    values = (1 + np.log(counts)) * idf[columns]
    return rows, columns, values / np.sqrt(np.bincount(rows, values**2))[rows]
