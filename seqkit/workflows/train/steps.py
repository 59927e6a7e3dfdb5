"""The steps from prepared examples to the draft of a run: fit, score and save."""

from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from seqkit.files import naming
from seqkit.recipe.loading import RecipeFile
from seqkit.runs import folder
from seqkit.runs.unfinished import Unfinished
from seqkit.training.progress import Progress, Watcher
from seqkit.workflows.train.fit import fit, trainer_for
from seqkit.workflows.train.prepare import Prepared
from seqkit.workflows.train.report import write_report
from seqkit.workflows.train.save import save_model, seal
from seqkit.workflows.train.score import score_held_out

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
    """Use it inside `using_tensorflow`."""
    from seqkit.training.out_of_memory import explaining_out_of_memory
    from seqkit.training.tensorboard import Board

    def watch_both(progress: Progress) -> None:
        if board:
            board.catch_up(progress.history)
        watch(progress)

    board = Board(work.draft / "tensorboard") if prepared.recipe.train.tensorboard else None
    with explaining_out_of_memory(prepared.recipe), closing(board) if board else nullcontext():
        trainer = trainer_for(prepared, watch_both, team, work.path)
        fitted, network = fit(prepared, trainer), trainer.network
        del trainer  # frees the optimizer's state
        scored = score_held_out(prepared, fitted)
        result = scored.result
        if board:
            board.catch_up(fitted.history)
            board.write(result["split"], result["metrics"])
            board.write("baseline", result["baseline"]["metrics"])
        with naming(work.draft):
            save_model(work.draft, prepared, fitted, network)
            folder.write_json(work.draft / folder.METRICS, result | {"warnings": notes})
            write_report(work.draft, prepared, fitted, network, written.path.stem if written.path else None)
            seal(work, prepared, fitted, written)
