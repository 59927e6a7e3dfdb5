"""Plots of written texts: beside the true ones, and what the decoder looked at."""

import numpy as np

from seqkit.data.encoders.base import Encoder
from seqkit.data.encoders.text import TextEncoder
from seqkit.data.spans import INPUTS, Array, Examples
from seqkit.tasks.inference import memory_of
from seqkit.tasks.plots.held_out import HeldOut, cell, part_of
from seqkit.tasks.plots.kinds import Matrix, Plot, Texts
from seqkit.tasks.seq2seq.metrics import score_transcripts

LINES_OF_A_KIND = 5
MAX_MAPS = 2
MAX_WRITTEN = 20  # tokens down an attention map
MAX_READ = 24  # tokens that can be named along it
MAX_FRAMES = 400


def worst_and_typical(
    heading: str, names: list[str], truth: list[str], texts: list[str], total: int
) -> list[Plot]:
    errors = [
        score_transcripts([text], [true]).metrics["cer"] or 0 for text, true in zip(texts, truth, strict=True)
    ]
    order = np.argsort(-np.array(errors), kind="stable")
    worst = [at for at in order[:LINES_OF_A_KIND] if errors[at]]
    typical = order[max((len(order) - LINES_OF_A_KIND) // 2, len(worst)) :][:LINES_OF_A_KIND]
    sampled = part_of(len(names), total, "lines", "Among a sample of")
    return [
        Texts(
            title,
            [heading, "true", "predicted", "CER"],
            [(names[at], cell(truth[at]), cell(texts[at]), f"{errors[at]:.0%}") for at in some],
            sampled,
        )
        for title, some in (("The worst lines", worst), ("Typical lines", list(typical)))
        if some
    ]


def attention_maps(
    held: HeldOut, source: Encoder, target: TextEncoder, sample: Examples, written: Array, names: list[str]
) -> list[Plot]:
    """For the longest examples that fit a map or, failing that, the shortest."""
    if held.attention is None:
        return []
    lengths, read = np.array([len(tokens) for tokens in written]), sample.main.lengths
    fits = (lengths <= MAX_WRITTEN) & ((read <= MAX_READ) | (not source.spec.is_tokens))
    order = [at for at in np.argsort(np.where(fits, -lengths, read), kind="stable") if lengths[at]]
    plots: list[Plot] = []
    for at in order[:MAX_MAPS]:
        feed, tokens = sample[at : at + 1].padded(), written[at][:MAX_WRITTEN]
        memory = memory_of(held.graph(feed))
        before, [frames] = np.array([[target.boundary, *tokens[:-1]]], np.int32), memory["lengths"]
        weights = held.attention({INPUTS: before} | memory)["outputs"][0, :, :frames]  # (tokens, frames)
        columns, x_label = [], "frame of the input"
        if source.spec.is_tokens and frames == read[at] <= MAX_READ:
            columns, x_label = (
                _spelled(source, feed[INPUTS][0].reshape(read[at], -1)[:, 0].tolist()),
                "read",
            )
        elif (joined := -(-weights.shape[1] // MAX_FRAMES)) > 1:
            weights = np.add.reduceat(weights, np.arange(0, weights.shape[1], joined), axis=1)
            x_label = f"frames of the input, in groups of {joined}"
        cut = part_of(len(tokens), lengths[at], "tokens", "These are the first")
        caption = " ".join(f"The darker, the more the decoder looked there. {cut} Input: {names[at]}".split())
        plots.append(
            Matrix("Attention", x_label, "written", columns, _spelled(target, tokens), weights, caption)
        )
    return plots


def _spelled(encoder: Encoder, ids: list[int]) -> list[str]:
    names = encoder.token_names
    tokens = (names[number] or "(unknown)" for number in ids)
    return [token.strip(" ") or token for token in tokens]
