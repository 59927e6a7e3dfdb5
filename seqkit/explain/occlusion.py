"""Occlusion: measures what predictions depend on by hiding one input, or one block of steps, at a time."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import by_length
from seqkit.data.encoders.base import FeatureGroup
from seqkit.data.spans import INPUTS, Array, Arrays, Examples
from seqkit.explain.sensitivity import Movement
from seqkit.tasks.heads import Decoded, NextToken, series_of
from seqkit.tasks.inference import side_by_side

MAX_BLOCKS = 64  # of one example
MAX_TEXT_BLOCKS = 256
MAX_EXAMPLES = 1000
STEP_BUDGET = 4_000_000  # steps that the network reads in all
WIDE_OUTPUT = 500  # tokens, which cost about as much to score as a step does to read
BATCH_STEPS = 2048

Groups = list[tuple[str, FeatureGroup]]  # each paired with the name of its input


@dataclass(frozen=True)
class Effects:
    examples: Examples  # the sample
    inputs: dict[str, float]  # the total change in the predictions when each is hidden
    steps: Array  # the same for each step, example after example
    block: int  # the largest number of steps hidden together


def effects_on(sensitivity: Movement, examples: Examples) -> Effects:
    groups = [
        (key, group)
        for key, encoder in sensitivity.task.encoders.items()
        for group in encoder.feature_groups(examples.inputs[key].values)
    ]
    max_blocks = MAX_TEXT_BLOCKS if sensitivity.task.encoder.spec.is_tokens else MAX_BLOCKS
    sample = examples[_budget_sample(sensitivity, examples.main.lengths, max_blocks, len(groups))]
    lengths = sample.main.lengths
    sizes, offsets = -(-lengths // max_blocks), np.cumsum(lengths) - lengths
    names = list(dict.fromkeys(group.name for _, group in groups))  # a known column is in two inputs
    by_input, by_step = np.ones((len(sample), len(names))), np.zeros(lengths.sum())

    def fill(rows: Array) -> None:
        batch = sample[rows]
        change, feed = sensitivity.distance_from(batch), batch.padded(sensitivity.graph.steps)
        past, series = feed[INPUTS], series_of(sensitivity.head)
        age = batch.main.lengths[:, None] - 1 - np.arange(past.shape[1])  # negative in the padding
        blanks = _occlude_all(feed, groups, series, age >= 0)
        blank = blanks[INPUTS]
        if series:  # all at its mean, a series would also lose the spread that its forecast is scaled by
            blanks[INPUTS] = np.dstack([_shuffle_steps(past[..., :series], age), blank[..., series:]])
        for at, name in enumerate(names if names[1:] else ()):
            by_input[rows, at] = change(_occlude_input(name, groups, feed, blanks))
        blocks = age // sizes[rows, None]
        for block in range(blocks.max() + 1):
            hidden = blocks == block
            mask = hidden[(..., *[None] * (past.ndim - 2))]
            distance = change(feed | {INPUTS: np.where(mask, blank, past)})
            row, step = np.nonzero(hidden)
            by_step[offsets[rows][row] + step] = distance[row] / hidden.sum(axis=1)[row]

    side_by_side(fill, by_length(lengths, BATCH_STEPS))
    totals = dict(zip(names, by_input.sum(axis=0).tolist(), strict=True))
    return Effects(sample, totals, by_step, int(sizes.max()))


def _budget_sample(sensitivity: Movement, lengths: Array, max_blocks: int, inputs: int) -> Array:
    """Returns a deterministic sample that fits STEP_BUDGET, with at least one example."""
    head = sensitivity.head.tokens if isinstance(sensitivity.head, Decoded) else sensitivity.head
    cost = 1 + (head.size / WIDE_OUTPUT if isinstance(head, NextToken) else 0)
    drawn = np.random.default_rng(0).choice(len(lengths), min(len(lengths), MAX_EXAMPLES), replace=False)
    work = np.cumsum(cost * lengths[drawn] * (np.minimum(lengths[drawn], max_blocks) + inputs))
    return np.sort(drawn[: max(int((work <= STEP_BUDGET).sum()), 1)])


def _occlude_all(feed: Arrays, groups: Groups, series: int, mask: Array) -> Arrays:
    """Returns the batch with every feature replaced by its typical value."""
    blanks = {key: array.copy() for key, array in feed.items()}
    for key, group in groups:
        blanks[key][..., group.features] = group.typical
    if series:  # they differ in level, so each has its own typical value
        past = feed[INPUTS][..., :series]
        blanks[INPUTS][..., :series] = past.mean(axis=1, where=mask[..., None], keepdims=True)
    blanks[INPUTS][~mask] = 0
    return blanks


def _shuffle_steps(past: Array, age: Array) -> Array:
    """Shuffles each example's steps, in an order that depends only on its length."""
    keys = np.where(age >= 0, np.random.default_rng(0).random(past.shape[1]), np.inf)
    return np.take_along_axis(past, keys.argsort(axis=1)[..., None], axis=1)


def _occlude_input(name: str, groups: Groups, feed: Arrays, blanks: Arrays) -> Arrays:
    """Returns the batch with the feature groups of this name hidden."""
    changed = {key: array.copy() for key, array in feed.items()}
    for key, group in groups:
        if group.name == name:
            changed[key][..., group.features] = blanks[key][..., group.features]
    return changed
