"""The `export` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe for its newest run.")],
    to: Annotated[Literal["onnx", "litert", "savedmodel"], typer.Option(help="The format.")],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="PATH", help="The new file, or a SavedModel's folder."),
    ],
    quantize: Annotated[bool, typer.Option("--quantize", help="8-bit weights, for LiteRT.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's own log lines.")] = False,
) -> None:
    """Write a run's model for another runtime, and check it there."""
    from seqkit.cli import console
    from seqkit.notes import collecting
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.export import Disagreement, export

    try:
        with collecting() as notes:
            exported = export(RunFolder.open(run), to, output, quantize, verbose)
    except Disagreement as error:
        console.say(str(error))
        raise typer.Exit(1) from None
    console.warnings(notes)
    gap = exported.gap
    closeness = f"differ from predict's by at most {gap.largest:.2g} of their range"
    if quantize:
        closeness = (
            f"differ from predict's by {gap.typical:.2%} of their range, and at most {gap.largest:.2%}"
        )
    elif not gap.largest:
        closeness = "are the same as predict's"
    console.say(f"Checked on generated inputs: its outputs {closeness}.")
    console.say(f"Wrote {', '.join(map(str, exported.files))}")
