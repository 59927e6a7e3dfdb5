"""`seqkit tune`."""

from pathlib import Path
from typing import Annotated

import typer

from seqkit.errors import UserError
from seqkit.extras import require_extra

# Typer's own error would echo the argument, which may be a URL with a password.
ALLOW_EXTRA_ARGS = {"allow_extra_args": True}


def tune(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe.")],
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Total trials. Default: 20, or as many as --time-limit allows."
        ),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop the search after this long.")
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Study storage: sqlite:///FILE or postgresql://USER@HOST/DB."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder to write. Default: runs/NAME.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe key, as in train.epochs=2."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's log messages.")] = False,
) -> None:
    """Search hyperparameters, and save the best model as a run.

    To choose what is searched, give ranges in the recipe or as in --set train.batch_size=8..64.
    """
    require_extra("tune")
    if context.args or recipe.parts[:1] in (("postgresql:",), ("postgres:",)):
        raise UserError("expected one recipe. A URL goes after --storage, and a key after --set.")
    if time_limit is not None and not time_limit > 0:
        raise UserError(f"must be above 0 seconds, not {time_limit:g}.", "--time-limit")
    from seqkit.cli import console
    from seqkit.cli.trials import summarize_search, trial_progress
    from seqkit.workflows.tune import Budget, tune

    with trial_progress() as callbacks:
        run, search = tune(
            recipe, out, overrides or [], Budget(trials, time_limit), storage, callbacks, verbose
        )
    console.say(summarize_search(search))
    console.print_scores(run.metrics | {"search": search}, as_json)
    console.print_advice(run.metrics["advice"])
    console.say(f"Saved in {run.path}")
