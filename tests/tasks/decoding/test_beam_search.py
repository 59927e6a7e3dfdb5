"""Beam search, on a decoder whose probabilities are a table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import corpus_bleu
from scipy.special import log_softmax

from seqkit.data.spans import Examples, Spans
from seqkit.tasks.decoding.beam_search import translate
from seqkit.tasks.seq2seq.metrics import score_translations

END = 1


class Table:
    """An input is the number of a table, which gives the next token from the last two."""

    def __init__(self, tables):
        self.tables = tables.astype(np.float32)

    def __call__(self, feed):
        return {"outputs": feed["inputs"][:, :, None], "frames": feed["lengths"]}

    def decoder(self, feed):
        which, tokens = feed["memory"][:, 0, 0], feed["inputs"][:, 0]
        before = feed.get("state_0", np.zeros(len(tokens), int))
        return {"outputs": self.tables[which, before, tokens, None], "next_state_0": tokens}

    def write(self, which, beam, limit=6):
        return list(
            translate(
                self, Examples.of(Spans.of_rows(np.array(which))), np.full(len(which), limit), END, beam
            )
        )


def test_a_beam_finds_what_the_greedy_choice_misses():
    chances = np.full((1, 4, 4, 4), 1e-6)
    chances[0, 0, END, [2, 3]] = 0.6, 0.4
    chances[0, END, 2, [END, 2, 3]] = 0.34, 0.33, 0.33
    chances[0, END, 3, END] = 1
    graph = Table(np.log(chances))
    assert (graph.write([0], beam=1), graph.write([0], beam=2)) == ([[2]], [[3]])


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.integers(0, 999), st.integers(1, 9))
def test_a_text_is_the_same_in_any_batch_and_keeps_its_bounds(seed, beam):
    graph = Table(log_softmax(np.random.default_rng(seed).normal(0, 2, (7, 5, 5, 5)), axis=3))
    together = graph.write(range(7), beam)
    assert together == [graph.write([which], beam)[0] for which in range(7)]
    assert all(len(tokens) <= 6 and set(tokens) <= {2, 3, 4} for tokens in together)


def test_bleu_is_sacrebleus_with_any_number_of_references():
    texts = ["A dog runs on the grass.", "Two men sit down here.", "It rains"]
    true = [
        ["A dog runs across the grass.", "The dog runs on the lawn."],
        ["Two men sit down here."],
        ["It is raining a lot"],
    ]
    scores = score_translations(texts, true, words=True)
    expected = corpus_bleu(texts, [[one[0] for one in true], [true[0][1], None, None]]).score
    assert scores.metrics["bleu"] == pytest.approx(expected) == scores.overall()
    assert scores.metrics["exact_match"] == pytest.approx(1 / 3)


def test_texts_too_short_for_bleu_are_judged_by_exact_match():
    assert score_translations(["yes", "no"], [["yes"], ["no way"]], words=True).metric == "exact_match"
