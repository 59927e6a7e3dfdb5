"""Writing a fitted model into the draft of a run folder. Use it inside `using_tensorflow`."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from seqkit.data.encoders.registry import files_of
from seqkit.data.leakage.learned import Fingerprinter
from seqkit.data.rows import TEST
from seqkit.formats.writers import write
from seqkit.recipe.loading import RecipeFile, dump_recipe
from seqkit.runs import folder
from seqkit.runs.graph import OnnxGraph
from seqkit.runs.unfinished import UnfinishedRun
from seqkit.tasks.baselines.storage import save_baseline
from seqkit.tasks.evaluation import fingerprint
from seqkit.tasks.protocols import PredictsFromHistory
from seqkit.workflows.train.fit import Fitted
from seqkit.workflows.train.identity import Identity
from seqkit.workflows.train.prepare import Prepared

if TYPE_CHECKING:
    from seqkit.network.model import Network


def save_model(draft: Path, prepared: Prepared, fitted: Fitted, network: "Network") -> None:
    """`network` holds the weights of `fitted`."""
    from seqkit.training.verify import verify

    task, graph, model = fitted.task, fitted.graph, network.keras_model()
    verify(
        model, OnnxGraph(graph.graphs) if graph.offsets else graph, prepared.tuning_examples, graph.offsets
    )
    model.save(draft / folder.KERAS_MODEL)
    graphs = {f"{name}.onnx": content for name, content in graph.graphs.items()}
    for name, content in (graphs | files_of(task.encoders)).items():
        (draft / name).write_bytes(content)
    (draft / folder.RECIPE).write_text(dump_recipe(prepared.recipe), encoding="utf-8")
    save_baseline(fitted.baseline, draft / folder.BASELINE)
    history = pl.DataFrame([asdict(epoch) for epoch in fitted.history], infer_schema_length=None)
    history.rename({"number": "epoch"}).write_csv(draft / folder.HISTORY)
    if isinstance(task, PredictsFromHistory):
        write(task.kept_rows(prepared.rows), draft / folder.LAST_ROWS)


def save_learned(draft: Path, prepared: Prepared, refitted: bool) -> None:
    """Saves the fingerprints of the examples trained on. Counted twice, one would seem a natural repeat."""
    parts = prepared.parts[: prepared.scored_part + 1 if refitted else TEST]
    prints = Fingerprinter(prepared.rows, prepared.task.schema).of(parts)
    earlier = prepared.start.learned if prepared.start else prints[:0]
    np.save(draft / folder.LEARNED, np.concatenate([prints, earlier[~np.isin(earlier, prints)]]))


def seal(work: UnfinishedRun, prepared: Prepared, fitted: Fitted, recipe_file: RecipeFile) -> None:
    from seqkit.training import devices

    offsets = prepared.blueprint.offsets
    folder.seal(
        work.draft,
        fitted.task,
        recipe=recipe_file.path.stem if recipe_file.path else None,
        sources=[str(file) for file in prepared.recipe.data.files],
        globs=recipe_file.globs,
        trained_in=str(work.path.parent.resolve()),
        identity=Identity(**work.identity).digest,
        **({"offsets": offsets.model_dump()} if offsets else {}),
        source_digests=prepared.digests,
        scored=fingerprint(fitted.task, prepared.recipe, prepared.rows, prepared.scored_part),
        left_out=prepared.unseen.left_out,
        libraries=devices.versions() | {name: version(name) for name in ("onnxruntime", "polars")},
        training=fitted.training,
    )
