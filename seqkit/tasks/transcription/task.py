"""Speech, pen strokes or a line of writing in, its text out, by CTC."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import prod
from typing import Self

import numpy as np

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.media import MediaEncoder
from seqkit.data.encoders.vocabulary import UNKNOWN
from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples, Spans
from seqkit.errors import UserError, counted, quoted
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.defaults import fill_defaults, fill_section, with_layers, with_schedule
from seqkit.tasks.export_spec import Fields, numbered
from seqkit.tasks.heads import BLANK, Aligned, Blueprint
from seqkit.tasks.inference import Graph, in_batches
from seqkit.tasks.plots.held_out import HeldOut
from seqkit.tasks.plots.kinds import Plot
from seqkit.tasks.predictors import NetworkPredictor, Predictor
from seqkit.tasks.scores import Scores
from seqkit.tasks.seq2seq.base import Seq2Seq
from seqkit.tasks.seq2seq.baselines import TypicalText, writers
from seqkit.tasks.seq2seq.metrics import score_transcripts
from seqkit.tasks.seq2seq.plots import worst_and_typical

FRAMES_A_TOKEN = 3.2  # that patching leaves a typical example
STRIDES = ((1, 1, 1), (2, 1, 1), (3, 1, 1), (2, 2, 1), (2, 3, 1), (2, 2, 2), (2, 2, 3), (2, 3, 3))
MAX_NAMED = 3
MAX_PLOTTED = 200  # lines to choose from
FRAMES_A_BATCH = 350  # CTC needs many steps to find its alignments, and gains little from large ones
FRAMES_TO_LEARN_FROM = 3_500_000


@dataclass(frozen=True)
class Transcription(Seq2Seq):
    name = "transcription"
    images_are_lines = True

    @classmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> tuple[Self, Recipe]:
        if "text" in dataset.schema.inputs.values():
            problem = "transcription reads audio, line images or numbers, and this input is text."
            raise UserError(f"{problem} From text to text, use `task: translation`.", key="task")
        target, recipe = cls.fit_target(
            fill_defaults(recipe, "data", target_tokens="characters"), dataset, framed=False
        )
        encoders, recipe = cls.fit_encoders(recipe, dataset)
        return cls(dataset.schema, encoders, target), fill_section(recipe, "head")

    def for_fine_tuning(self, earlier: Self) -> tuple[Self, bool]:
        covered = set(self.target.vocabulary.entries) <= set(earlier.target.vocabulary.entries)
        return (replace(self, target=self.renamed(earlier.target)) if covered else self), covered

    def head(self, recipe: Recipe) -> Aligned:
        return Aligned(self.target.vocabulary.size)

    def targets(self, rows: Rows, ends: Array) -> tuple[Spans, Array]:
        """The blank has the unknown token's number, so unknown tokens are left out of the loss."""
        spans, present = super().targets(rows, ends)
        known = np.append(0, np.cumsum(spans.values != UNKNOWN))
        starts = known[spans.starts]
        return Spans(
            spans.values[spans.values != UNKNOWN], starts, known[spans.starts + spans.lengths] - starts
        ), present

    def with_defaults(self, recipe: Recipe, train: Examples) -> Recipe:
        room = train.main.lengths / np.maximum(_frames_needed(train.targets), 1)
        size = int(
            np.clip(min(round(np.median(room) / FRAMES_A_TOKEN), np.quantile(room, 0.05) / 1.3), 1, 32)
        )
        if isinstance(self.encoder, MediaEncoder) and not self.reads_features:
            strides = max((some for some in STRIDES if prod(some) <= size), key=prod)
            size, reading = (
                prod(strides),
                "conv2d(16, {}) → conv2d(32, {}) → layernorm → conv2d(48, {}) → layernorm".format(*strides),
            )
        else:
            reading = f"patch({size}) → conv(128, 3) → layernorm"
        step = "dropout(0.1, locked=true) → bilstm(96)"
        frames = max(train.main.lengths.mean() / size, 1)
        batch_size = int(np.clip(round(FRAMES_A_BATCH / frames), 4, 32))
        return with_schedule(
            with_layers(recipe, f"{reading} → {step} → {step} → dropout(0.2, locked=true) → dense"),
            len(train),
            steps=int(FRAMES_TO_LEARN_FROM / frames / batch_size),
            max_epochs=100 if recipe.adapter.augment else 30,
            batch_size=batch_size,
            learning_rate=0.002,
            weight_decay=0.1,
            # Texts go on getting better while the loss, which a few sure mistakes dominate, does not.
            tolerance=round(0.03 * float(train.targets.lengths.mean()), 2),
            last_fit=0.15,
        )

    def before_training(self, blueprint: Blueprint, train: Examples, rows: Rows) -> Self:
        frames = train.main.lengths
        for layer in blueprint.chain:
            frames = -(-frames // layer.shortens)
        needed = _frames_needed(train.targets)
        if not len(long := np.flatnonzero(needed > frames)):
            return self
        assert train.origins is not None
        named = "; ".join(
            f"{self._named(rows, int(train.origins[at]))} needs {needed[at]:,} frames and has {frames[at]:,}"
            for at in long[:MAX_NAMED]
        )
        advice = "Check the transcripts, or shorten the input less in the layers."
        if 2 * len(long) > len(train):
            raise UserError(f"most transcripts are too long for their inputs: {named}. {advice}", rows.source)
        count = counted(len(long), "transcript is", "transcripts are")
        note(f"{count} too long for the input, and left out of training: {named}. {advice}", rows.source)
        return self

    def baselines(self, train: Examples) -> list[Baseline]:
        return [*writers(train, train.targets, None), TypicalText(np.zeros(0, np.int32))]

    def predictor(self, graph: Graph) -> NetworkPredictor:
        return NetworkPredictor(graph, partial(in_batches, reduce=_likeliest))

    def score(self, model: Predictor, examples: Examples, rows: Rows) -> Scores:
        assert examples.origins is not None
        truth = self.truth(rows)[0][examples.origins].str.normalize("NFC")
        return score_transcripts(self.columns(model(examples))[0].to_list(), truth.to_list())

    def _named(self, rows: Rows, row: int) -> str:
        text = quoted(self.truth(rows)[0][row])
        owners = [self.encoder.column] if isinstance(self.encoder, MediaEncoder) else self.schema.id
        return f"{text} ({rows.frame[row, owners[0]]})" if owners else text

    def held_out_plots(self, held: HeldOut) -> list[Plot]:
        sample = held.sample(MAX_PLOTTED)
        assert sample.origins is not None
        truth = self.truth(held.rows)[0][sample.origins].str.normalize("NFC").to_list()
        texts = self.columns(held.network(sample))[0].to_list()
        return worst_and_typical(*held.names(self.schema, sample), truth, texts, len(held.examples))

    def export_fields(self) -> Fields:
        return {
            "outputs": "At each frame, log probabilities over `target_vocabulary`, where 0 is the blank.",
            "target_vocabulary": numbered(self.target),
        }


def _frames_needed(targets: Spans) -> Array:
    """One for each token, and a blank between two that are the same."""
    repeats = np.append(0, np.cumsum(np.diff(targets.values, append=-1) == 0))
    lasts = targets.starts + np.maximum(targets.lengths - 1, 0)
    return np.asarray(targets.lengths + repeats[lasts] - repeats[targets.starts])


def _likeliest(log_probabilities: Array, batch: Examples) -> Array:
    """Each frame's likeliest token, without repeats and blanks. Padding is all zeros, and so a blank."""
    paths = log_probabilities.argmax(axis=2).tolist()
    return np.fromiter(([token for token, _ in groupby(path) if token != BLANK] for path in paths), object)
