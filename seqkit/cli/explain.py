"""The `explain` command."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

MAX_SHOWN = {"input": 30, "word": 20, "step": 10, "token": 100}  # on a terminal
BAR = 30  # characters

Row = tuple[str, str, float]


def explain(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe for its newest run.")],
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A data file; by default the held-out rows.")
    ] = None,
    text: Annotated[
        str | None, typer.Option("--text", "--prompt", help="One text, in place of a file.")
    ] = None,
    example: Annotated[int | None, typer.Option(metavar="N", help="Only this example, from 1.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it, as PNG or SVG.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show which inputs, and which steps or words, the answers depend on."""
    import polars as pl

    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.explain import explain

    console.heed_ctrl_c()
    result = explain(RunFolder.open(run), file, text, example, plot)
    console.warnings(result["warnings"])
    if as_json:
        console.as_json(result)
    elif sys.stdout.isatty():
        _tables(_rows(result))
    else:
        console.answers(pl.DataFrame(_rows(result), ["kind", "name", "share"], orient="row"), None)
    if plot:
        console.say(f"Wrote {plot}")


def _rows(result: dict[str, Any]) -> list[Row]:
    """A lone text's steps go by their tokens. Others count up to 0, the newest."""
    rows, steps = [("input", name, share) for name, share in result["inputs"].items()], result["steps"]
    if "tokens" in result:
        return rows + [("token", token, share) for token, share in zip(result["tokens"], steps, strict=True)]
    rows += [("word", word, share) for word, share in result.get("words", {}).items()]
    return rows + [("step", str(at), share) for at, share in enumerate(steps, 1 - len(steps))]


def _tables(rows: list[Row]) -> None:
    from seqkit.cli import console

    for kind, most in MAX_SHOWN.items():
        own = [(name.replace("\n", "↵"), share) for its, name, share in rows if its == kind]
        if kind == "input" and len(own) == 1:
            continue
        leading = sorted(sorted(range(len(own)), key=lambda at: -own[at][1])[:most])
        if shown := [own[at] for at in leading]:
            largest = max(share for _, share in shown) or 1
            cells = [(name, f"{share:.1%}", "█" * round(BAR * share / largest)) for name, share in shown]
            title = f"The {most} largest of {len(own):,}" if len(own) > most else ""
            header = "step (0 is the newest)" if kind == "step" else kind
            console.table([header, "share", ""], cells, [False, True, False], title)
