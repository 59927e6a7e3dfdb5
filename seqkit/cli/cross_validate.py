"""`seqkit cross-validate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def cross_validate(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe.")],
    folds: Annotated[int, typer.Option(metavar="K", help="How many times to train and score.")] = 5,
    stride: Annotated[
        int | None,
        typer.Option(metavar="N", help="Steps between the origins of a backtest; for a forecast, a horizon."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write each held-out prediction and its fold."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in train.epochs=2."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's own log lines.")] = False,
) -> None:
    """Score a recipe by K-fold cross-validation, or a series by a backtest. Writes no run."""
    from seqkit.cli import console
    from seqkit.cli.progress import watching
    from seqkit.training.progress import Progress
    from seqkit.workflows.cross_validate import cross_validate

    begun = 0

    def watch_fold(fold: int, now: Progress) -> None:
        nonlocal begun
        if fold > begun:
            begun = fold
            console.say(f"Fold {fold} of {folds}")
        watch(now)

    with watching() as watch:
        done = cross_validate(
            recipe, overrides or [], folds, stride, watch_fold, verbose, output, bool(output)
        )
    if sys.stdout.isatty() and not as_json:
        _show_folds(done.result)
    console.scores(done.result, as_json)
    if done.predictions is not None:
        console.answers(done.predictions, output)


def _show_folds(result: dict[str, Any]) -> None:
    from seqkit.cli import console
    from seqkit.workflows.scoring import figure

    metric = result["metric"]
    rows = [
        [str(fold["fold"]), f"{fold['examples']:,}"]
        + [figure(scores["metrics"].get(metric)) for scores in (fold, fold["baseline"])]
        for fold in result["folds"]
    ]
    console.table(["fold", "examples", "network", "baseline"], rows, [True] * 4, f"Each fold's {metric}")
