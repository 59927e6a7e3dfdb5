"""Finding pairs of texts that share most of their character n-grams, by MinHash."""

import numpy as np
import polars as pl

from seqkit.data.fingerprints import of_rows
from seqkit.data.spans import Array

NGRAM = 5  # bytes
BANDS, BAND_SIZE = 16, 4  # texts are compared if all the hashes of some band agree
MIN_SIMILARITY = 0.6  # the share of hashes that agree, which estimates the Jaccard index
MIN_CHARACTERS = 30  # in a shorter text, one word is the whole meaning
MAX_BYTES = 20_000_000  # more text than this is not searched


def similar_pairs(texts: pl.Series) -> tuple[Array, Array]:
    """Return the indices of each similar pair's two texts."""
    long = np.flatnonzero((texts.str.len_chars() >= MIN_CHARACTERS).to_numpy())
    if not len(long) or texts.str.len_bytes().sum() > MAX_BYTES:
        return long[:0], long[:0]
    signatures = _signatures(texts.gather(long))
    pairs = []
    for band in np.split(signatures, BANDS, axis=1):
        _, first, bucket = np.unique(of_rows(pl.DataFrame(band, orient="row")), True, True)
        similar = (signatures == signatures[first[bucket]]).mean(axis=1) >= MIN_SIMILARITY
        pairs.append((long[similar], long[first[bucket]][similar]))
    left, right = np.concatenate(pairs, axis=1)
    return left, right


def _signatures(texts: pl.Series) -> Array:
    """Return (texts, hashes): the minimum of a text's n-grams under each hash function."""
    letters = np.frombuffer(texts.str.join("").item().encode(), np.uint8)
    ends = np.cumsum(texts.str.len_bytes().to_numpy().astype(np.int64))
    random = np.random.default_rng(0)
    ngrams = np.zeros(len(letters), np.uint32)
    for shift, table in enumerate(random.integers(2**32, size=(NGRAM, 256), dtype=np.uint32)):
        ngrams[: len(letters) - shift] ^= table[letters[shift:]]
    # Every second stretch holds the n-grams that run into the next text.
    bounds = np.column_stack([np.append(0, ends[:-1]), ends - NGRAM + 1]).ravel()
    factors = random.integers(2**32, size=BANDS * BAND_SIZE, dtype=np.uint32) | np.uint32(1)
    return np.column_stack([np.minimum.reduceat(ngrams * factor, bounds)[::2] for factor in factors])
