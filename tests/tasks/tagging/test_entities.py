"""Entity tags: the best well-formed path against a search of all paths, and F1 against counts by eye."""

import itertools
import re

import numpy as np
import polars as pl
import pytest

from seqkit.tasks.tagging.entities import Scheme, are_entity_labels
from seqkit.tasks.tagging.metrics import score_steps

GRAMMARS = {
    ("O", "B-x", "I-x", "B-y", "I-y"): r"(O|B-x(I-x)*|B-y(I-y)*)*",
    ("O", "B-x", "I-x", "E-x", "S-x"): r"(O|S-x|B-x(I-x)*E-x)*",
    ("O", "B-x", "I-x", "L-x", "U-x"): r"(O|U-x|B-x(I-x)*L-x)*",
    ("O", "B-x", "M-x", "E-x", "S-x"): r"(O|S-x|B-x(M-x)*E-x)*",
    ("O", "B_x", "M_x", "E_x", "W_x"): r"(O|W_x|B_x(M_x)*E_x)*",
    ("O", "B", "M", "E", "S"): r"(O|S|BM*E)*",
}


@pytest.mark.parametrize(("labels", "grammar"), GRAMMARS.items())
def test_the_path_is_the_best_of_all_that_are_well_formed(labels, grammar):
    scores, lengths = np.random.default_rng(0).normal(size=(40, 4, 5)), np.arange(40) % 4 + 1
    paths = Scheme.of(list(labels)).viterbi(scores, lengths)
    for own, length, path in zip(scores, lengths, paths, strict=True):
        every = itertools.product(range(5), repeat=length)
        formed = [one for one in every if re.fullmatch(grammar, "".join(labels[code] for code in one))]
        totals = own[np.arange(length), np.array(formed)].sum(axis=1)
        assert tuple(path[:length]) == formed[totals.argmax()]


def test_an_entity_counts_only_with_its_kind_and_both_ends():
    labels = ["O", "B-x", "I-x", "B-y"]
    truth = np.array([1, 2, 0, 3, 1, 2, 1, 2, 0])  # the last I opens the second sentence: five entities
    said = np.array([1, 2, 0, 1, 1, 0, 1, 0, 0])  # right, wrong kind, too short, right, missed
    tags, first, blocks = pl.Series(labels), np.isin(np.arange(9), [0, 7]), np.zeros(9, int)
    scores = score_steps(tags[said], tags[truth], first, labels=labels, entities=True, blocks=blocks)
    assert scores.metrics == pytest.approx({"accuracy": 6 / 9, "f1": 4 / 9, "precision": 0.5, "recall": 0.4})
    assert scores.overall() == pytest.approx(4 / 9)


@pytest.mark.parametrize("labels", [["S", "L"], ["B", "E", "O"], ["L-turn", "U-turn", "O"], ["B-x", "NOUN"]])
def test_other_labels_mark_no_entities(labels):
    assert not are_entity_labels(labels)
