"""The steps from prepared examples to the draft of a run: fit, refit, score and save."""

from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from seqkit.files import naming
from seqkit.recipe.loading import RecipeFile
from seqkit.runs import folder
from seqkit.runs.bootstrap import save_draws
from seqkit.runs.unfinished import UnfinishedRun
from seqkit.training.progress import Progress, Watcher
from seqkit.workflows.train.fit import fit, refit, trainer_for
from seqkit.workflows.train.prepare import Prepared
from seqkit.workflows.train.report import write_report
from seqkit.workflows.train.save import save_learned, save_model, seal
from seqkit.workflows.train.score import predict_held_out, score_held_out

if TYPE_CHECKING:
    from seqkit.training.distribute.team import Team


def train_into(
    work: UnfinishedRun,
    prepared: Prepared,
    watch: Watcher,
    recipe_file: RecipeFile,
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
        fitted = fit(prepared, trainer)
        # Scoring reads a snapshot, so it can come after this and keep no other machine waiting.
        shipped, network = refit(prepared, trainer, fitted), trainer.network
        del trainer  # frees the optimizer's state
        scored = score_held_out(prepared, fitted)
        result = scored.result
        result["before_last_fit"] = shipped is not fitted
        if board:
            board.catch_up(shipped.history)
            board.write(result["split"], result["metrics"])
            board.write("baseline", result["baseline"]["metrics"])
        with naming(work.draft):
            save_model(work.draft, prepared, shipped, network)
            predict_held_out(prepared, fitted).write_parquet(work.draft / folder.HELD_OUT)
            if not result["learned"]:
                save_draws(scored.scores, work.draft / folder.BOOTSTRAP)
            save_learned(work.draft, prepared, shipped is not fitted)
            folder.write_json(work.draft / folder.METRICS, result | {"warnings": notes})
            write_report(
                work.draft,
                prepared,
                fitted,
                shipped,
                network,
                recipe_file.path.stem if recipe_file.path else None,
            )
            seal(work, prepared, shipped, recipe_file)
