"""Metrics of predicted text: BLEU, chrF, exact match, and character and word error rates."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.encoders.writing_systems import in_unspaced_script, is_chinese
from seqkit.data.spans import Array
from seqkit.tasks.scores import Gain, Scores, loss_gain, poolable

BLEU_ORDER = 4  # the longest n-gram


@poolable
def score_translations(texts: Sequence[str], references: Sequence[Sequence[str]], *, words: bool) -> Scores:
    """Scores each text against all its references. `words` says whether spaces divide them into words."""
    from sacrebleu.metrics import BLEU, CHRF

    firsts = pl.Series([true[0] for true in references], dtype=pl.String)
    words = words and not in_unspaced_script(firsts)
    tokenizer = "13a" if words else "zh" if is_chinese(firsts) else "char"
    bleu = BLEU(tokenize=tokenizer, force=True, effective_order=True)
    pairs = list(zip(texts, references, strict=True))
    each: list[Any] = [bleu.sentence_score(*pair) for pair in pairs]
    statistics = np.array([[one.sys_len, one.ref_len, *one.counts, *one.totals] for one in each], float)
    exact = np.array([text.split() in map(str.split, true) for text, true in pairs])
    chrf = CHRF()  # only its private methods give the statistics, as they do for its own bootstrap
    matches = np.array(chrf._extract_corpus_statistics(texts, list(zip_longest(*references))), float)

    def chrf_of(totals: Array) -> Array:
        return np.array([chrf._compute_f_score(one) for one in totals.tolist()])

    metrics = {
        "bleu": float(_bleu(statistics.sum(axis=0, keepdims=True))[0]),
        "chrf": float(chrf_of(matches.sum(axis=0, keepdims=True))[0]),
        "exact_match": float(exact.mean()),
    }
    gains = {
        "bleu": _corpus_gain(_bleu, statistics),
        "chrf": _corpus_gain(chrf_of, matches),
        "exact_match": loss_gain(~exact),
    }
    short = np.median([len(true.split() if words else true) for true in firsts]) < BLEU_ORDER
    metric = "exact_match" if short else "bleu"
    return Scores(metrics, metric, gains[metric], np.arange(len(texts)), other_gains=gains)


@poolable
def score_transcripts(texts: Sequence[str], references: Sequence[str]) -> Scores:
    """Computes CER and WER: the edits over all the texts, as a share of the true characters or words."""
    import jiwer

    metrics, edits = {}, {}
    for metric, compare in (("cer", jiwer.process_characters), ("wer", jiwer.process_words)):
        alignments: list[Any] = [
            compare(" ".join(true.split()), " ".join(text.split()))
            for true, text in zip(references, texts, strict=True)
        ]
        edits[metric] = np.array([one.substitutions + one.deletions + one.insertions for one in alignments])
        metrics[metric] = float(edits[metric].sum() / sum(len(one.references[0]) for one in alignments))
    others = {"wer": loss_gain(edits["wer"])}
    return Scores(metrics, "cer", loss_gain(edits["cer"]), np.arange(len(texts)), other_gains=others)


def _bleu(statistics: Array) -> Array:
    from sacrebleu.metrics import BLEU

    scores = [
        BLEU.compute_bleu(counts[:BLEU_ORDER], counts[BLEU_ORDER:], predicted, true, "exp").score
        for predicted, true, *counts in statistics.astype(int).tolist()
    ]
    return np.array(scores)


def _corpus_gain(metric: Callable[[Array], Array], statistics: Array) -> Gain:
    def gain(blocks: Array, draws: Array) -> Array:
        by_block = np.stack([np.bincount(blocks, column, draws.shape[1]) for column in statistics.T], axis=1)
        return metric(draws @ by_block)

    return gain
