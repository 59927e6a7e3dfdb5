"""From a recipe to a finished run folder."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from seqkit.data.media import MediaEncoding
from seqkit.data.rows import PART_NAMES, TRAIN, VALIDATION
from seqkit.notes import collecting, note
from seqkit.recipe.layers import Recurrent
from seqkit.recipe.loading import dump_recipe, load_recipe
from seqkit.runs import folder
from seqkit.runs.folder import RunFolder
from seqkit.runs.graph import OnnxGraph
from seqkit.runs.places import Destination
from seqkit.tasks.base import Task
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.baselines.storage import save_baseline
from seqkit.training.progress import Epoch, Progress, Watcher
from seqkit.workflows.advice import advise
from seqkit.workflows.continuing import take_weights
from seqkit.workflows.framework import load_framework
from seqkit.workflows.prepare import Prepared, RecipeSource, prepare
from seqkit.workflows.report import write_report
from seqkit.workflows.scoring import Result, best_baseline, compare, fingerprint

if TYPE_CHECKING:
    from seqkit.training.loop import Trainer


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


def train(
    source: RecipeSource,
    out: Path | None,
    overrides: Sequence[str],
    watch: Watcher,
    verbose: bool,
    start: Path | None = None,
) -> RunFolder:
    with collecting() as notes:
        written = load_recipe(source, overrides)
        destination = Destination.choose(written.path, out)
        with written.locating():
            prepared = prepare(written.recipe, RunFolder.open(start) if start else None)
            with destination.drafting() as draft:
                load_framework(verbose)
                train_into(draft, prepared, watch, written.path, notes)
                return RunFolder.open(destination.publish(draft))


def train_into(draft: Path, prepared: Prepared, watch: Watcher, path: Path | None, notes: list[str]) -> None:
    """Call `load_framework` first. `path` is the recipe's."""
    trained = _fit_with_logs(prepared, watch, draft)
    _write(draft, prepared, trained, path.stem if path else None, notes)


def _fit_with_logs(prepared: Prepared, watch: Watcher, draft: Path) -> Trained:
    from seqkit.training.tensorboard import Board

    if not prepared.recipe.train.tensorboard:
        return _fit(prepared, watch)

    def watch_both(progress: Progress) -> None:
        board.watch(progress)
        watch(progress)

    with closing(Board(draft / "tensorboard")) as board:
        trained = _fit(prepared, watch_both)
        board.write(trained.result["split"], trained.result["metrics"])
        board.write("baseline", trained.result["baseline"]["metrics"])
    return trained


def trainer_for(prepared: Prepared, watch: Watcher) -> "Trainer":
    from seqkit.network.model import Network
    from seqkit.training.loop import Trainer

    recipe, task, parts = prepared.recipe, prepared.task, prepared.parts
    network = Network(prepared.blueprint)
    if prepared.start:
        take_weights(network, prepared.start, prepared.same_outputs)
    vary = task.varied if recipe.adapter.augment else None
    return Trainer(network, task.shown(parts[TRAIN]), parts[VALIDATION], recipe.train, watch, vary)


def _fit(prepared: Prepared, watch: Watcher) -> Trained:
    from seqkit.network.onnx_graph import to_onnx
    from seqkit.training import devices
    from seqkit.training.verify import verify

    recipe, task, rows, parts = prepared.recipe, prepared.task, prepared.rows, prepared.parts
    trainer = trainer_for(prepared, watch)
    network, state = trainer.network, trainer.run()
    kept_epoch, learned_from = state.kept_epoch, parts[TRAIN]

    if not len(parts[VALIDATION]):
        note("With no validation rows, the last weights are kept, and the training rows stand in for them.")
    tuning = parts[VALIDATION] if len(parts[VALIDATION]) else parts[TRAIN]
    task = task.calibrated(
        lambda examples: prepared.task.model(OnnxGraph(to_onnx(network)))(examples), tuning
    )
    network.set_head(task.head(recipe))
    if recipe.train.last_fit and state.stopped != "diverged":
        learned_from = prepared.with_validation()
        trainer.last_fit(task.shown(learned_from))

    model, exported = network.keras_model(), to_onnx(network)
    graph = OnnxGraph(exported)
    verify(model, graph, tuning)

    baseline = best_baseline(task, parts[TRAIN], tuning, learned_from, rows)
    part = prepared.scored_part
    if part == VALIDATION:
        note("There is no test set. These scores are from the validation rows, which also steered training.")
    result = compare(task, graph, baseline, parts[part], rows, PART_NAMES[part], network.parameters)
    result["advice"] = advise(prepared, state.history, kept_epoch, state.stopped)

    recurrent = [layer for layer in prepared.blueprint.layers if isinstance(layer, Recurrent)]
    facts = {
        "source_digests": prepared.digests,
        "scored": fingerprint(task, recipe, rows, part),
        "libraries": devices.versions() | {name: version(name) for name in ("onnxruntime", "polars")},
        "training": {
            "from": str(prepared.start.path) if prepared.start else None,
            "device": "GPU" if devices.has_gpu() else "CPU",
            "paths": [{"layer": str(layer), "path": devices.path_of(layer)} for layer in recurrent],
            "epochs": len(state.history) - state.last_fit_epochs,
            "kept_epoch": kept_epoch,
            "last_fit_epochs": state.last_fit_epochs,
            "stopped": state.stopped,
            "seconds": round(sum(epoch.seconds for epoch in state.history), 2),
        },
    }
    exported |= task.encoding.graphs if isinstance(task.encoding, MediaEncoding) else {}
    return Trained(task, network, model, exported, baseline, result, state.history, facts)


def _write(draft: Path, prepared: Prepared, trained: Trained, name: str | None, notes: list[str]) -> None:
    trained.keras_model.save(draft / folder.KERAS_MODEL)
    for graph, content in trained.graphs.items():
        (draft / f"{graph}.onnx").write_bytes(content)
    (draft / folder.RECIPE).write_text(dump_recipe(prepared.recipe), encoding="utf-8")
    save_baseline(trained.baseline, draft / folder.BASELINE)
    history = pl.DataFrame([asdict(epoch) for epoch in trained.history], infer_schema_length=None)
    history.rename({"number": "epoch"}).write_csv(draft / folder.HISTORY)
    if (kept := trained.task.kept_rows(prepared.rows)) is not None:
        kept.write_parquet(draft / folder.LAST_ROWS)
    folder.write_json(draft / folder.METRICS, trained.result | {"warnings": notes})
    write_report(draft, prepared, trained, name)
    sources = [str(file) for file in prepared.recipe.data.files]
    folder.seal(draft, trained.task, recipe=name, sources=sources, **trained.facts)
