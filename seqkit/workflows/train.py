"""From a recipe to a finished run folder."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import polars as pl

from seqkit.data.rows import PART_NAMES, TRAIN, VALIDATION
from seqkit.notes import collecting, note
from seqkit.recipe.layers import Recurrent
from seqkit.recipe.loading import dump_recipe, load_recipe
from seqkit.runs import folder
from seqkit.runs.folder import RunFolder
from seqkit.runs.graph import OnnxGraph
from seqkit.runs.places import Destination
from seqkit.tasks.baselines.storage import save_baseline
from seqkit.training.progress import Watcher
from seqkit.workflows.framework import load_framework
from seqkit.workflows.prepare import Prepared, RecipeSource, prepare
from seqkit.workflows.scoring import best_baseline, compare


def train(
    source: RecipeSource, out: Path | None, overrides: Sequence[str], watch: Watcher, verbose: bool
) -> RunFolder:
    with collecting() as notes:
        written = load_recipe(source, overrides)
        destination = Destination.choose(written.path, out)
        with written.locating():
            prepared = prepare(written.recipe)
            with destination.drafting() as draft:
                load_framework(verbose)
                _write_run(prepared, draft, written.path.stem if written.path else None, watch, notes)
                return RunFolder.open(destination.publish(draft))


def _write_run(prepared: Prepared, draft: Path, name: str | None, watch: Watcher, notes: list[str]) -> None:
    from seqkit.network.model import Network
    from seqkit.network.onnx_graph import to_onnx
    from seqkit.training import devices
    from seqkit.training.loop import Trainer
    from seqkit.training.verify import verify

    recipe, task, rows, parts = prepared.recipe, prepared.task, prepared.rows, prepared.parts
    network = Network(prepared.blueprint)
    state = Trainer(network, parts[TRAIN], parts[VALIDATION], recipe.train, watch).run()

    if not len(parts[VALIDATION]):
        note("With no validation rows, the last weights are kept, and the training rows stand in for them.")
    tuning = parts[VALIDATION] if len(parts[VALIDATION]) else parts[TRAIN]
    task = task.calibrated(task.model(OnnxGraph(to_onnx(network))), tuning)
    network.set_head(task.head(recipe))
    model, exported = network.keras_model(), to_onnx(network)
    graph = OnnxGraph(exported)
    verify(model, graph, tuning.inputs)

    baseline = best_baseline(task, parts[TRAIN], tuning, rows)
    part = prepared.scored_part
    if part == VALIDATION:
        note("There is no test set. These scores are from the validation rows, which also steered training.")
    result = compare(task, graph, baseline, parts[part], rows, PART_NAMES[part], network.parameters)

    model.save(draft / folder.KERAS_MODEL)
    (draft / folder.ONNX_MODEL).write_bytes(exported)
    (draft / folder.RECIPE).write_text(dump_recipe(recipe), encoding="utf-8")
    save_baseline(baseline, draft / folder.BASELINE)
    history = pl.DataFrame([asdict(epoch) for epoch in state.history]).rename({"number": "epoch"})
    history.write_csv(draft / folder.HISTORY)
    if (kept := task.kept_rows(rows)) is not None:
        kept.write_parquet(draft / folder.LAST_ROWS)
    folder.write_json(draft / folder.METRICS, result | {"warnings": notes})
    recurrent = [layer for layer in prepared.blueprint.chain if isinstance(layer, Recurrent)]
    folder.seal(
        draft,
        task,
        recipe=name,
        sources=[str(file) for file in recipe.data.files],
        libraries=devices.versions() | {library: version(library) for library in ("onnxruntime", "polars")},
        training={
            "device": "GPU" if devices.has_gpu() else "CPU",
            "paths": [{"layer": str(layer), "path": devices.path_of(layer)} for layer in recurrent],
            "epochs": len(state.history),
            "kept_epoch": state.kept_epoch,
            "stopped": state.stopped,
            "seconds": round(history["seconds"].sum(), 2),
        },
    )
