"""A sequence in, a label for each of its steps out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from seqkit.data.batches import by_length, subsample
from seqkit.data.dataset import Dataset
from seqkit.data.encoders.base import Fields
from seqkit.data.encoders.vocabulary import Vocabulary
from seqkit.data.layouts.tagged import TaggedSteps
from seqkit.data.rows import Rows
from seqkit.data.spans import Array, Examples, Spans
from seqkit.data.spelling_variants import IgnoreCase
from seqkit.errors import UserError, counted, listed, quoted
from seqkit.formats.table import SEQUENCE, TOKEN
from seqkit.notes import note
from seqkit.recipe.keys import Recipe
from seqkit.tasks.base import Task, only_target
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.classification.plots import label_counts
from seqkit.tasks.defaults import fill_section
from seqkit.tasks.heads import StepLabels
from seqkit.tasks.inference import ENOUGH_STEPS, STEPS_CHUNK, Graph, at_each_step, side_by_side
from seqkit.tasks.label_spellings import case_rule, in_usual_spellings, respelled
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.plots.held_out import HeldOut
from seqkit.tasks.plots.kinds import Chart, Plot
from seqkit.tasks.prediction_table import ends_in_order, in_file_order, joined, label_column
from seqkit.tasks.predictors import NetworkPredictor, Predictor, graph_of
from seqkit.tasks.protocols import Explainable, PlotsPredictions, Plottable, Streamable
from seqkit.tasks.scores import Scores
from seqkit.tasks.stateful import cannot_stream, carried
from seqkit.tasks.tagging.baselines import taggers
from seqkit.tasks.tagging.defaults import default_adapter, default_training
from seqkit.tasks.tagging.entities import OUTSIDE, Scheme, follow_scheme
from seqkit.tasks.tagging.metrics import entity_f1, score_steps
from seqkit.tasks.tagging.plots import f1_by_tag, right_and_wrong

NO_TAG, UNSEEN = -1, -2
MAX_LABELS = 2000
BLOCK = 128  # steps; a longer sequence is trained on, and resampled, in blocks
MAX_PLOTTED = 100  # sequences to choose from
PENALTIES = np.arange(0, 5.5, 0.5)
MAX_TO_CALIBRATE_ON = 5000  # sequences


@dataclass(frozen=True)
class Tagging(Task, Plottable, Explainable, Streamable, PlotsPredictions):
    name = "tagging"
    task_layout = TaggedSteps(target="category")
    data_keys = frozenset({"id", "time", "target", "inputs", "tokens", "categories", "exact_labels"})

    labels: list[str]
    entities: bool
    outside_penalty: float = 0.0  # taken off the log probability of O
    ignore_case: IgnoreCase = "words"

    @classmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> tuple[Self, Recipe]:
        schema, training = dataset.schema, dataset.rows.training
        ignore_case = case_rule(recipe.data)
        tags = in_usual_spellings(training.frame[only_target(cls.name, schema)], ignore_case)
        _check_labels(tags, training.source)
        labels = _distinct(tags)
        entities = follow_scheme(labels, Vocabulary(entries=labels).encode(tags) - 1, training.first)
        labels = _distinct(_opened(tags, training.first) if entities else tags)
        recipe = default_adapter(recipe, dataset)
        encoders = dataset.fit_encoders(recipe)
        schema = schema.model_copy(update={"tokens": recipe.data.tokens})
        recipe = fill_section(recipe, "head", smoothing=0.1 if schema.tokens else 0.0, ensemble=None)
        return cls(schema, encoders, labels, entities, ignore_case=ignore_case), recipe

    def head(self, recipe: Recipe) -> StepLabels:
        return StepLabels(len(self.labels), recipe.head.smoothing)

    def examples(self, rows: Rows) -> tuple[Examples, Array]:
        """Each sequence, or each stretch of it that lies in one part of the split."""
        tags = self._truth(rows)
        if opened := int((tags != self._spelled(rows)).sum()):
            note(
                f"read I as B in {counted(opened, 'tag')} where it begins an entity, as in "
                "IOB1. In the answers, every entity begins with B.",
                rows.source,
            )
        codes = Vocabulary(entries=self.labels).encode(tags) - 1
        if len(unseen := tags.filter(is_unseen := (codes < 0) & tags.is_not_null().to_numpy())):
            note(
                f"{counted(len(unseen), 'step')} with a tag that training never saw "
                f"({listed(unseen.unique(maintain_order=True), most=5)}) can only be answered wrongly.",
                rows.source,
            )
        if missing := tags.null_count():
            note(f"{counted(missing, 'step')} with no tag served only as context.", rows.source)
        starts = np.flatnonzero(_begins(rows))
        inputs = Spans(self.encoder.encode(rows).values, starts, np.diff(starts, append=len(rows)))
        examples = Examples.of(inputs, replace(inputs, values=np.where(is_unseen, UNSEEN, codes)))
        examples = examples[_holds(examples.targets, examples.targets.values != NO_TAG)]
        return examples, rows.part[examples.main.starts]

    def epoch_sample(self, train: Examples) -> Examples:
        """Long sequences as blocks that overlap by half, so that each step is seen with context."""
        whole = train.main
        counts = 1 + -(-np.maximum(whole.lengths - BLOCK, 0) // (BLOCK // 2))
        owner = np.repeat(np.arange(len(whole)), counts)
        place = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        lengths = np.minimum(whole.lengths, BLOCK)[owner]
        starts = whole.starts[owner] + np.minimum(place * (BLOCK // 2), whole.lengths[owner] - lengths)
        blocks = Examples.of(
            Spans(whole.values, starts, lengths), Spans(train.targets.values, starts, lengths)
        )
        return blocks[_holds(blocks.targets, blocks.targets.values >= 0)]

    def with_defaults(self, recipe: Recipe, train: Examples) -> Recipe:
        kind = "tokens" if self.schema.tokens else "numbers"
        return default_training(recipe, kind, len(self.epoch_sample(train)))

    def for_fine_tuning(self, earlier: Self) -> tuple[Self, bool]:
        covered = set(self.labels) <= set(earlier.labels)  # a small set seldom shows every tag
        return (replace(self, labels=earlier.labels, entities=earlier.entities) if covered else self), covered

    def baselines(self, train: Examples) -> list[Baseline]:
        return taggers(train, len(self.labels), words=bool(self.schema.tokens))

    def predictor(self, graph: Graph) -> NetworkPredictor:
        """(steps, labels) log probabilities, example after example."""

        def run(graph: Graph, examples: Examples) -> Array:
            scores = np.empty((examples.main.lengths.sum(), len(self.labels)), np.float32)
            return self._penalised(at_each_step(graph, examples, scores))

        return NetworkPredictor(graph, run)

    def calibrated(self, model: Predictor, validation: Examples) -> Self:
        """A network that doubts an entity says O, which costs more recall than it gains precision."""
        if not self.entities or OUTSIDE not in self.labels:
            return self
        sample = validation[subsample(len(validation), MAX_TO_CALIBRATE_ON)]
        scores, scheme, first = model(sample), Scheme.of(self.labels), _places(sample) == 0
        truth = sample.targets.values[sample.targets.steps()].clip(min=NO_TAG)
        return max(
            (replace(self, outside_penalty=float(penalty)) for penalty in PENALTIES),
            key=lambda task: entity_f1(scheme, task._tags(task._penalised(scores), sample), truth, first),
        )

    def score(self, model: Predictor, examples: Examples, rows: Rows) -> Scores:
        steps, places = examples.targets.steps(), _places(examples)
        predicted = pl.Series(self.labels)[self._tags(model(examples), examples)]
        truth, blocks = self._truth(rows)[steps], np.cumsum(places % BLOCK == 0) - 1
        labels = self.labels + _distinct(truth.filter(examples.targets.values[steps] == UNSEEN))
        return score_steps(
            predicted, truth, places == 0, labels=labels, entities=self.entities, blocks=blocks
        )

    def predictions_with_targets(self, model: Predictor, examples: Examples, rows: Rows) -> pl.DataFrame:
        steps = examples.targets.steps()
        return self._answers(rows, steps, self._tags(model(examples), examples), [self._truth(rows)[steps]])

    def predict(self, model: Predictor, rows: Rows, options: PredictOptions) -> pl.DataFrame:
        inputs = self.encoder.encode(rows)[np.flatnonzero(rows.last)]
        if rows.past:
            scores = self._penalised(carried(graph_of(model), inputs.values, rows))
            return self._answers(rows, rows.past.asked, scores.argmax(axis=1), [])
        examples, tags = Examples.of(inputs, inputs), np.empty(len(rows), np.int32)

        def fill(some: Array) -> None:  # by batch, since all steps' scores may not fit in memory
            batch = examples[some]
            tags[batch.targets.steps()] = self._tags(model(batch), batch)

        side_by_side(fill, by_length(inputs.lengths, STEPS_CHUNK, ENOUGH_STEPS))
        return self._answers(rows, np.arange(len(rows)), tags, [])

    def prediction_inputs(self, rows: Rows) -> Examples:
        inputs = self.encoder.encode(rows)[ends_in_order(rows, every_row=False)]
        return Examples.of(inputs)

    def lookback(self) -> None:
        if self.entities:
            reason = "a later word can change the tags of an entity"
            raise cannot_stream(reason, "train a forward `lstm` on tags without B- and I-")

    def _spelled(self, rows: Rows) -> pl.Series:
        return respelled(
            rows.frame[next(iter(self.schema.targets))], self.labels, self.ignore_case, rows.source
        )

    def _truth(self, rows: Rows) -> pl.Series:
        tags = self._spelled(rows)
        return _opened(tags, rows.first) if self.entities else tags

    def _penalised(self, scores: Array) -> Array:
        return np.asarray(scores - np.float32(self.outside_penalty) * (np.array(self.labels) == OUTSIDE))

    def _decide(self, scores: Array, lengths: Array) -> Array:
        """(batch, steps, labels) to (batch, steps)."""
        if self.entities:
            return Scheme.of(self.labels).best_paths(scores, lengths)
        return np.asarray(scores.argmax(axis=2))

    def _tags(self, scores: Array, examples: Examples) -> Array:
        """A model's answer as a label's code for each step."""
        spans, tags = Spans.packed(scores, examples.main.lengths), np.empty(len(scores), np.int64)
        for rows in by_length(spans.lengths, STEPS_CHUNK, 4 * ENOUGH_STEPS):
            batch = spans[rows]
            tags[batch.steps()] = batch.unpadded(self._decide(batch.padded(), batch.lengths))
        return tags

    def _answers(self, rows: Rows, steps: Array, tags: Array, truth: list[pl.Series]) -> pl.DataFrame:
        keys = [rows.frame[name][steps] for name in self.schema.keys if name in rows.frame.columns]
        if not self.schema.id:
            keys.insert(0, pl.Series(SEQUENCE, rows.first_position()[steps]).rank("dense").cast(pl.Int64))
        tokens = [rows.frame[name][steps].alias(TOKEN) for name in self.schema.inputs if self.schema.tokens]
        return in_file_order(joined(keys, [*tokens, *truth, label_column(self.labels)[tags]]), rows, steps)

    def held_out_plots(self, held: HeldOut) -> list[Plot]:
        sample = held.sample(MAX_PLOTTED)
        tags = pl.Series(self.labels)[self._tags(held.network(sample), sample)]
        sentences = right_and_wrong(self.schema, held.rows, sample.main, tags, self._truth(held.rows))
        return [sentences, *f1_by_tag(held.scores)]

    def prediction_plots(self, answers: pl.DataFrame, rows: Rows) -> list[Chart]:
        return [label_counts(answers)]

    def export_fields(self) -> Fields:
        return {
            "outputs": "At each step, the log probability of each of `labels`.",
            "labels": self.labels,
            "entities": self.entities,
            "outside_penalty": self.outside_penalty,
        }


def _opened(tags: pl.Series, first: Array) -> pl.Series:
    """With B for each I or M that begins an entity."""
    labels = _distinct(tags)
    opens = Scheme.of(labels).opens(Vocabulary(entries=labels).encode(tags) - 1, first)
    return tags.str.replace("^[IM]", "B").str.replace("^[im]", "b").zip_with(pl.Series(opens), tags)


def _begins(rows: Rows) -> Array:
    return np.asarray(rows.first | (np.diff(rows.part, prepend=-1) != 0))


def _holds(spans: Spans, wanted: Array) -> Array:
    """Whether each span has a step that is wanted."""
    before = np.r_[0, np.cumsum(wanted)]
    return np.asarray(before[spans.starts + spans.lengths] > before[spans.starts])


def _places(examples: Examples) -> Array:
    """Each step's place in its example."""
    return np.asarray(examples.main.steps() - np.repeat(examples.main.starts, examples.main.lengths))


def _check_labels(tags: pl.Series, source: str) -> None:
    labels = _distinct(tags)
    if len(labels) < 2:
        found = f"only the tag {quoted(labels[0])}" if labels else "no tags"
        problem = f"the training rows have {found}. Tagging needs examples of at least two."
        raise UserError(problem, source, column=tags.name)
    if len(labels) > MAX_LABELS or len(labels) > 0.9 * tags.count() >= 45:
        problem = f"there are {len(labels):,} different tags in {tags.count():,} steps, too many to learn."
        advice = "To predict a number at each step, use `task: regression` with data.window."
        raise UserError(f"{problem} {advice}", source, column=tags.name)


def _distinct(tags: pl.Series) -> list[str]:
    return sorted(tags.drop_nulls().unique())
