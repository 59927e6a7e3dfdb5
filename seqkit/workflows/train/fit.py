"""Fitting a network and its baseline on prepared examples. Use it inside `using_tensorflow`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.data.rows import TEST, TRAIN, VALIDATION
from seqkit.data.spans import Examples
from seqkit.notes import note
from seqkit.recipe.layers import Recurrent
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.evaluation import BestBaseline
from seqkit.tasks.predictors import CachedPredictor, FunctionPredictor, Predictor
from seqkit.training.progress import Epoch, TrainingCallback
from seqkit.workflows.tensorflow_setup import release_memory
from seqkit.workflows.train.fine_tune import copy_weights
from seqkit.workflows.train.prepare import Prepared

if TYPE_CHECKING:
    from seqkit.network.model import Network
    from seqkit.training.distribute.strategy import Strategy
    from seqkit.training.loop import Trainer


@dataclass(frozen=True)
class Fitted:
    """A snapshot, which further training does not change."""

    task: Task  # calibrated
    graph: OnnxGraph
    attention: bytes | None  # a decoder's graph for its attention weights
    parameters: int
    examples: Examples  # all that it learned from
    best_baseline: BestBaseline
    history: list[Epoch]
    facts: dict[str, Any]  # of the main training

    @property
    def training(self) -> dict[str, Any]:
        """The summary of training that the manifest stores."""
        seconds = round(sum(epoch.seconds for epoch in self.history), 2)
        return self.facts | {"last_fit_epochs": len(self.history) - self.facts["epochs"], "seconds": seconds}

    @cached_property
    def network(self) -> Predictor:
        """For the prepared examples alone, so that scores, predictions and plots share one pass."""
        return CachedPredictor(self.task.predictor(self.graph))

    @cached_property
    def baseline(self) -> Baseline:
        """Fitted on first use, since in a cluster only the chief needs it."""
        release_memory()
        return self.best_baseline.fitted_on(self.examples)


def trainer_for(
    prepared: Prepared,
    watch: TrainingCallback,
    strategy: "Strategy | None" = None,
    checkpoints: Path | None = None,
) -> "Trainer":
    from seqkit.network.model import Network
    from seqkit.training import devices
    from seqkit.training.distribute.replicas import Replicas
    from seqkit.training.loop import Trainer

    recipe, task, parts = prepared.recipe, prepared.task, prepared.parts
    network = Network(prepared.blueprint)
    if prepared.start:
        copy_weights(network, prepared.start, prepared.same_outputs)
    sample, augment = task.epoch_sample(parts[TRAIN]), task.augment if recipe.adapter.augment else None
    replicas = Replicas(network, strategy)
    if devices.why_too_long_for_cudnn(prepared.recurrent_steps):
        for copy in replicas.by_rank.values():
            devices.avoid_cudnn(copy.layers)
    return Trainer(
        replicas,
        sample,
        parts[VALIDATION],
        recipe.train,
        watch,
        augment,
        checkpoints,
        len(prepared.last_fits),
    )


def fit(prepared: Prepared, trainer: "Trainer") -> Fitted:
    """Learns from no row that is scored. Every machine of a cluster takes part."""
    from seqkit.network.onnx_graph import attention_to_onnx
    from seqkit.training import devices

    recipe, examples, tuning = prepared.recipe, prepared.parts[TRAIN], prepared.tuning_examples
    network, stopped = trainer.network, trainer.run()
    epochs, kept_epoch = len(trainer.state.history), trainer.state.kept_epoch

    if not len(prepared.parts[VALIDATION]):
        note("With no validation rows, the last weights are kept, and the training rows stand in for them.")
    # Exported only if it is called, since not every task calibrates.
    uncalibrated = FunctionPredictor("network", lambda some: prepared.task.predictor(_graph(network))(some))
    task = prepared.task.calibrated(uncalibrated, tuning)
    network.set_head(task.head(recipe))
    if prepared.scored_part == TEST and _has_last_fit(prepared, trainer, VALIDATION):
        examples = prepared.last_examples[VALIDATION]
        trainer.last_fit(task.epoch_sample(examples))

    history = list(trainer.state.history)
    recurrent = [layer for layer in prepared.blueprint.layers if isinstance(layer, Recurrent)]
    cudnn = not devices.why_too_long_for_cudnn(prepared.recurrent_steps)
    facts = {
        "from": str(prepared.start.path) if prepared.start else None,
        "device": devices.kind(),
        "devices": trainer.strategy.size,
        "paths": [{"layer": str(layer), "path": devices.execution_path(layer, cudnn)} for layer in recurrent],
        "epochs": epochs,
        "kept_epoch": kept_epoch,
        "stopped": stopped,
    }
    baseline = BestBaseline(task, prepared.parts[TRAIN], tuning, prepared.rows)
    attention = attention_to_onnx(network)
    return Fitted(task, _graph(network), attention, network.parameters, examples, baseline, history, facts)


def refit(prepared: Prepared, trainer: "Trainer", fitted: Fitted) -> Fitted:
    """Returns the final model: after a last fit on the scored rows too, or `fitted` if there is none."""
    if not _has_last_fit(prepared, trainer, prepared.scored_part):
        return fitted
    examples = prepared.last_examples[prepared.scored_part]
    trainer.last_fit(fitted.task.epoch_sample(examples))
    history = list(trainer.state.history)
    return replace(fitted, graph=_graph(trainer.network), attention=None, examples=examples, history=history)


def _has_last_fit(prepared: Prepared, trainer: "Trainer", part: int) -> bool:
    return part in prepared.last_fits and prepared.recipe.train.last_fit > 0 and not trainer.has_diverged


def _graph(network: "Network") -> OnnxGraph:
    from seqkit.network.onnx_graph import to_onnx

    return OnnxGraph(to_onnx(network), offsets=network.blueprint.offsets)
