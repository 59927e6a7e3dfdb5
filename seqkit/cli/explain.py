"""The `explain` command."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

MAX_SHOWN = {"input": 30, "word": 20, "step": 10, "token": 100}  # on a terminal
BAR_WIDTH = 30  # characters

Row = tuple[str, str, float]


def explain(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe to use its newest run.")
    ],
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A data file. Default: the held-out rows.")
    ] = None,
    text: Annotated[
        str | None, typer.Option("--text", "--prompt", help="One input text or prompt, instead of a file.")
    ] = None,
    example: Annotated[
        int | None, typer.Option(metavar="N", help="Explain only the Nth example, counting from 1.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the importances to a .png or .svg file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Show feature importance: the inputs, steps or words that the predictions depend on."""
    import polars as pl

    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.explain import explain

    console.enable_ctrl_c()
    result = explain(RunFolder.open(run), file, text, example, plot)
    console.print_notes(result["warnings"])
    if as_json:
        console.print_json(result)
    elif sys.stdout.isatty():
        _print_importances(_importance_rows(result))
    else:
        console.write_predictions(
            pl.DataFrame(_importance_rows(result), ["kind", "name", "share"], orient="row"), None
        )
    if plot:
        console.say(f"Wrote {plot}")


def _importance_rows(result: dict[str, Any]) -> list[Row]:
    """Returns (kind, name, share) rows. Steps count up to 0, the newest; a single text's are its tokens."""
    rows, steps = [("input", name, share) for name, share in result["inputs"].items()], result["steps"]
    if "tokens" in result:
        return rows + [("token", token, share) for token, share in zip(result["tokens"], steps, strict=True)]
    rows += [("word", word, share) for word, share in result.get("words", {}).items()]
    return rows + [("step", str(index), share) for index, share in enumerate(steps, 1 - len(steps))]


def _print_importances(rows: list[Row]) -> None:
    from seqkit.cli import console

    for kind, limit in MAX_SHOWN.items():
        shares = [(name.replace("\n", "↵"), share) for row_kind, name, share in rows if row_kind == kind]
        if kind == "input" and len(shares) == 1:
            continue
        top = sorted(sorted(range(len(shares)), key=lambda index: -shares[index][1])[:limit])
        if shown := [shares[index] for index in top]:
            largest = max(share for _, share in shown) or 1
            cells = [
                (name, f"{share:.1%}", "█" * round(BAR_WIDTH * share / largest)) for name, share in shown
            ]
            title = f"The {limit} largest of {len(shares):,}" if len(shares) > limit else ""
            header = "step (0 is the newest)" if kind == "step" else kind
            console.print_table([header, "share", ""], cells, [False, True, False], title)
