"""`seqkit cross-validate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def cross_validate(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe.")],
    folds: Annotated[int, typer.Option(metavar="K", help="Number of folds.")] = 5,
    stride: Annotated[
        int | None,
        typer.Option(metavar="N", help="Steps between backtest origins. Forecast default: the horizon."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write the out-of-fold predictions."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe key, as in train.epochs=2."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's log messages.")] = False,
) -> None:
    """Score a recipe by K-fold cross-validation, or a series by a backtest. Saves no run."""
    from seqkit.cli import console
    from seqkit.cli.progress import training_progress
    from seqkit.training.progress import Progress
    from seqkit.workflows.cross_validate import cross_validate

    current_fold = 0

    def on_fold_progress(fold: int, progress: Progress) -> None:
        nonlocal current_fold
        if fold > current_fold:
            current_fold = fold
            console.say(f"Fold {fold} of {folds}")
        on_progress(progress)

    with training_progress() as on_progress:
        validation = cross_validate(
            recipe, overrides or [], folds, stride, on_fold_progress, verbose, output, bool(output)
        )
    if sys.stdout.isatty() and not as_json:
        _show_folds(validation.result)
    console.print_scores(validation.result, as_json)
    if validation.predictions is not None:
        console.write_predictions(validation.predictions, output)


def _show_folds(result: dict[str, Any]) -> None:
    from seqkit.cli import console
    from seqkit.workflows.scoring import figure

    metric = result["metric"]
    rows = [
        [str(fold["fold"]), f"{fold['examples']:,}"]
        + [figure(scores["metrics"].get(metric)) for scores in (fold, fold["baseline"])]
        for fold in result["folds"]
    ]
    console.print_table(
        ["fold", "examples", "network", "baseline"], rows, [True] * 4, f"Each fold's {metric}"
    )
