"""Plots of tagging: tagged sequences, and F1 by tag."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Spans
from seqkit.tasks.classification.plots import short_label
from seqkit.tasks.plots.held_out import MAX_BARS, part_of
from seqkit.tasks.plots.kinds import Bars, Plot, Token, Tokens

MAX_SENTENCES = 6
MAX_TOKENS = 40


def plot_tags(schema: Schema, rows: Rows, sample: Spans, tags: pl.Series, truth: pl.Series) -> Tokens:
    """Shows some sequences with a mistake and some without. `tags` cover the sample, and `truth` all rows."""
    offsets = np.cumsum(sample.lengths) - sample.lengths
    has_mistake = np.logical_or.reduceat((tags != truth[sample.steps()]).fill_null(False).to_numpy(), offsets)
    shown = np.r_[np.flatnonzero(has_mistake)[: MAX_SENTENCES // 2], np.flatnonzero(~has_mistake)]
    spans = np.c_[sample.starts, sample.lengths, offsets][shown[:MAX_SENTENCES]]
    sentences = [
        tagged_tokens(_words(schema, rows, start, size), tags.slice(offset, size), truth.slice(start, size))
        for start, size, offset in spans.tolist()
    ]
    caption = "The network's tags. A wrong one is red, with the true tag below it."
    title = "Tagged sentences" if schema.tokens else "Tagged steps, by their numbers"
    return Tokens(title, sentences, caption)


def plot_f1_by_tag(scores: Mapping[str, Any]) -> list[Plot]:
    kind = "entity" if "by_entity" in scores else "tag"
    found = scores["by_entity" if kind == "entity" else "by_label"]
    present = sorted(
        (name for name in found if found[name]["examples"]), key=lambda name: -found[name]["examples"]
    )
    names = present[:MAX_BARS]
    caption = part_of(len(names), len(present), "kinds", "The commonest")
    return (
        [Bars(f"F1 by {kind}", "F1", names, [found[name]["f1"] for name in names], caption)] if names else []
    )


def tagged_tokens(words: pl.Series | None, tags: pl.Series, truth: pl.Series) -> list[Token]:
    """Shows a sequence from shortly before its first mistake. Steps that are not words merge into runs."""
    wrong = (tags != truth).fill_null(False)
    begin = max(int(wrong.arg_max() or 0) - MAX_TOKENS // 2, 0) if len(tags) > MAX_TOKENS else 0
    marked = (
        (short_label(tag), short_label(true) if differs else "")
        for tag, true, differs in zip(tags[begin:], truth[begin:], wrong[begin:], strict=True)
    )
    if words is not None:
        tokens = (Token(short_label(word), *marks) for word, marks in zip(words[begin:], marked, strict=True))
    else:
        runs = (
            (marks, [at for at, _ in run]) for marks, run in groupby(enumerate(marked, begin + 1), _second)
        )
        tokens = (Token(_span(steps), *marks) for marks, steps in runs)
    shown = list(islice(tokens, MAX_TOKENS + 1))
    return [Token("…")] * (begin > 0) + shown[:MAX_TOKENS] + [Token("…")] * (len(shown) > MAX_TOKENS)


def _second(pair: tuple[int, tuple[str, str]]) -> tuple[str, str]:
    return pair[1]


def _span(steps: Sequence[int]) -> str:
    return f"{steps[0]}–{steps[-1]}" if steps[1:] else str(steps[0])


def _words(schema: Schema, rows: Rows, start: int, size: int) -> pl.Series | None:
    return rows.frame[next(iter(schema.inputs))].slice(start, size) if schema.tokens else None
