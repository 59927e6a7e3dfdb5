"""From prepared examples to a trained, exported and scored network. Use it inside `using_tensorflow`."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.data.encoders.media import MediaEncoding
from seqkit.data.rows import PART_NAMES, TRAIN, VALIDATION
from seqkit.data.spans import Examples
from seqkit.notes import note
from seqkit.recipe.layers import Recurrent
from seqkit.runs.graph import OnnxGraph
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.training.progress import DIVERGED, Epoch, Watcher
from seqkit.workflows.scoring import Result, best_baseline, compare, fingerprint
from seqkit.workflows.tensorflow_setup import give_back_memory
from seqkit.workflows.train.diagnostics import advise
from seqkit.workflows.train.fine_tune import take_weights
from seqkit.workflows.train.prepare import Prepared

if TYPE_CHECKING:
    from seqkit.training.distribute.team import Team
    from seqkit.training.loop import Trainer


@dataclass(frozen=True)
class Learned:
    task: Task  # calibrated
    network: Any
    examples: Examples  # all that it learned from
    history: list[Epoch]
    training: dict[str, Any]  # how it went


@dataclass(frozen=True)
class Trained:
    task: Task
    network: Any
    keras_model: Any
    graphs: dict[str, bytes]
    baseline: Baseline
    result: Result
    history: list[Epoch]
    facts: dict[str, Any]  # for the manifest


def trainer_for(
    prepared: Prepared, watch: Watcher, team: "Team | None" = None, checkpoints: Path | None = None
) -> "Trainer":
    from seqkit.network.model import Network
    from seqkit.training import devices
    from seqkit.training.distribute.replicas import Replicas
    from seqkit.training.loop import Trainer

    recipe, task, parts = prepared.recipe, prepared.task, prepared.parts
    network = Network(prepared.blueprint)
    if prepared.start:
        take_weights(network, prepared.start, prepared.same_outputs)
    shown, vary = task.epoch_sample(parts[TRAIN]), task.augment if recipe.adapter.augment else None
    replicas = Replicas(network, team)
    if devices.why_too_long_for_cudnn(prepared.recurrent_steps):
        for copy in replicas.by_rank.values():
            devices.avoid_cudnn(copy.layers)
    return Trainer(replicas, shown, parts[VALIDATION], recipe.train, watch, vary, checkpoints)


def learn(prepared: Prepared, watch: Watcher, team: "Team | None", checkpoints: Path | None) -> Learned:
    """The part that every machine of a team takes."""
    from seqkit.network.onnx_graph import to_onnx
    from seqkit.training import devices

    recipe, examples = prepared.recipe, prepared.parts[TRAIN]
    trainer = trainer_for(prepared, watch, team, checkpoints)
    network, stopped = trainer.network, trainer.run()
    epochs, kept_epoch = len(trainer.state.history), trainer.state.kept_epoch

    if not len(prepared.parts[VALIDATION]):
        note("With no validation rows, the last weights are kept, and the training rows stand in for them.")
    offsets = prepared.blueprint.offsets
    task = prepared.task.calibrated(
        lambda examples: prepared.task.model(OnnxGraph(to_onnx(network), offsets=offsets))(examples),
        _tuning(prepared),
    )
    network.set_head(task.head(recipe))
    if recipe.train.last_fit and stopped != DIVERGED:
        examples = prepared.last_examples
        trainer.last_fit(task.epoch_sample(examples))

    history = trainer.state.history
    recurrent = [layer for layer in prepared.blueprint.layers if isinstance(layer, Recurrent)]
    cudnn = not devices.why_too_long_for_cudnn(prepared.recurrent_steps)
    training = {
        "from": str(prepared.start.path) if prepared.start else None,
        "device": devices.kind(),
        "devices": trainer.team.size,
        "paths": [{"layer": str(layer), "path": devices.path_of(layer, cudnn)} for layer in recurrent],
        "epochs": epochs,
        "kept_epoch": kept_epoch,
        "last_fit_epochs": len(history) - epochs,
        "stopped": stopped,
        "seconds": round(sum(epoch.seconds for epoch in history), 2),
    }
    return Learned(task, network, examples, history, training)


def export_and_score(prepared: Prepared, learned: Learned) -> Trained:
    from seqkit.network.onnx_graph import to_onnx
    from seqkit.training import devices
    from seqkit.training.verify import verify

    task, network, training = learned.task, learned.network, learned.training
    rows, parts, part = prepared.rows, prepared.parts, prepared.scored_part
    model, exported = network.keras_model(), to_onnx(network)
    offsets = prepared.blueprint.offsets
    graph = OnnxGraph(exported, offsets=offsets)
    verify(model, OnnxGraph(exported) if offsets else graph, _tuning(prepared), offsets)

    give_back_memory()
    baseline = best_baseline(task, parts[TRAIN], _tuning(prepared), learned.examples, rows)
    if part == VALIDATION:
        note("There is no test set. These scores are from the validation rows, which also steered training.")
    give_back_memory()
    seen = part == TRAIN or prepared.unseen.all_learned
    result = compare(task, graph, baseline, parts[part], rows, PART_NAMES[part], network.parameters, seen)
    advice = advise(prepared, learned.history, training["kept_epoch"], training["stopped"])
    result["advice"] = [*advice, *result.get("advice", [])]
    facts = {
        **({"offsets": offsets.model_dump()} if offsets else {}),
        "source_digests": prepared.digests,
        "scored": fingerprint(task, prepared.recipe, rows, part),
        "left_out": prepared.unseen.left_out,
        "libraries": devices.versions() | {name: version(name) for name in ("onnxruntime", "polars")},
        "training": training,
    }
    exported |= task.encoding.graphs if isinstance(task.encoding, MediaEncoding) else {}
    give_back_memory()
    return Trained(task, network, model, exported, baseline, result, learned.history, facts)


def _tuning(prepared: Prepared) -> Examples:
    return prepared.parts[VALIDATION if len(prepared.parts[VALIDATION]) else TRAIN]
