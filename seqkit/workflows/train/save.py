"""Training into the draft of a run folder. Use it inside `using_tensorflow`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from seqkit.data.leakage.learned import Fingerprinter
from seqkit.data.rows import TEST
from seqkit.files import naming
from seqkit.formats.writers import write
from seqkit.recipe.loading import RecipeFile, dump_recipe
from seqkit.runs import folder
from seqkit.runs.unfinished import Unfinished
from seqkit.tasks.baselines.storage import save_baseline
from seqkit.tasks.protocols import (
    PredictsFromHistory,
)
from seqkit.training.progress import Progress, Watcher
from seqkit.workflows.train.fine_tune import save_learned
from seqkit.workflows.train.fit import Trained, export_and_score, learn
from seqkit.workflows.train.identity import Identity
from seqkit.workflows.train.prepare import Prepared
from seqkit.workflows.train.report import write_report

if TYPE_CHECKING:
    from seqkit.training.distribute.team import Team


def train_into(
    work: Unfinished,
    prepared: Prepared,
    watch: Watcher,
    written: RecipeFile,
    notes: list[str],
    team: "Team | None" = None,
) -> None:
    from seqkit.training.out_of_memory import explaining_out_of_memory

    with explaining_out_of_memory(prepared.recipe):
        trained = _train(work, prepared, watch, team)
    name = written.path.stem if written.path else None
    sources = [str(file) for file in prepared.recipe.data.files]
    with naming(work.draft):
        _write(work.draft, prepared, trained, notes)
        write_report(work.draft, prepared, trained, name)
        identity = Identity(**work.identity).digest
        places = {"sources": sources, "globs": written.globs, "trained_in": str(work.path.parent.resolve())}
        folder.seal(work.draft, trained.task, recipe=name, **places, identity=identity, **trained.facts)


def _train(work: Unfinished, prepared: Prepared, watch: Watcher, team: "Team | None") -> Trained:
    from seqkit.training.tensorboard import Board

    if not prepared.recipe.train.tensorboard:
        return export_and_score(prepared, learn(prepared, watch, team, work.path))

    def watch_both(progress: Progress) -> None:
        board.catch_up(progress.history)
        watch(progress)

    with closing(Board(work.draft / "tensorboard")) as board:
        trained = export_and_score(prepared, learn(prepared, watch_both, team, work.path))
        board.catch_up(trained.history)
        board.write(trained.result["split"], trained.result["metrics"])
        board.write("baseline", trained.result["baseline"]["metrics"])
    return trained


def _write(draft: Path, prepared: Prepared, trained: Trained, notes: list[str]) -> None:
    trained.keras_model.save(draft / folder.KERAS_MODEL)
    for graph, content in trained.graphs.items():
        (draft / f"{graph}.onnx").write_bytes(content)
    (draft / folder.RECIPE).write_text(dump_recipe(prepared.recipe), encoding="utf-8")
    save_baseline(trained.baseline, draft / folder.BASELINE)
    history = pl.DataFrame([asdict(epoch) for epoch in trained.history], infer_schema_length=None)
    history.rename({"number": "epoch"}).write_csv(draft / folder.HISTORY)
    if isinstance(trained.task, PredictsFromHistory):
        write(trained.task.kept_rows(prepared.rows), draft / folder.LAST_ROWS)
    save_learned(
        draft, Fingerprinter(prepared.rows, prepared.task.schema).of(prepared.parts[:TEST]), prepared.start
    )
    folder.write_json(draft / folder.METRICS, trained.result | {"warnings": notes})
