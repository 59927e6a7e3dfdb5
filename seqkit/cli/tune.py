"""`seqkit tune`."""

from pathlib import Path
from typing import Annotated

import typer

from seqkit.errors import UserError
from seqkit.extras import require_extra

# Typer's own refusal would repeat the argument, which may be a URL with a password.
TAKES_STRAY_ARGUMENTS = {"allow_extra_args": True}


def tune(
    context: typer.Context,
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe, which may hold ranges.")],
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Trials in all; by default 20, or as many as time allows."),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop searching after this long.")
    ] = None,
    storage: Annotated[
        str | None, typer.Option(metavar="URL", help="Share the search at postgresql://USER@HOST/DATABASE.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder; by default runs/NAME.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in train.batch_size=8..64."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's own log lines.")] = False,
) -> None:
    """Search for better settings, and leave the best as a run."""
    require_extra("tune")
    if context.args or recipe.parts[:1] in (("postgresql:",), ("postgres:",)):
        raise UserError("expected one recipe. A URL goes after --storage, and a key after --set.")
    if time_limit is not None and not time_limit > 0:
        raise UserError(f"must be above 0 seconds, not {time_limit:g}.", "--time-limit")
    from seqkit.cli import console
    from seqkit.cli.trials import showing_trials, summary
    from seqkit.workflows.tune import Budget, tune

    with showing_trials() as callbacks:
        run, search = tune(
            recipe, out, overrides or [], Budget(trials, time_limit), storage, callbacks, verbose
        )
    console.say(summary(search))
    console.scores(run.metrics | {"search": search}, as_json)
    console.advice(run.metrics["advice"])
    console.say(f"Saved in {run.path}")
