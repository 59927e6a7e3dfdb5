"""The `export` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe to use its newest run.")
    ],
    to: Annotated[Literal["onnx", "litert", "savedmodel"], typer.Option(help="The export format.")],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="PATH", help="The file or SavedModel folder to write."),
    ],
    quantize: Annotated[
        bool, typer.Option("--quantize", help="Quantize weights to 8 bits (LiteRT only).")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's log messages.")] = False,
) -> None:
    """Export a run's model to ONNX, LiteRT or SavedModel, and verify its outputs."""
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
    console.print_notes(notes)
    gap = exported.gap
    agreement = f"differ from predict's by at most {gap.largest:.2g} of their range"
    if quantize:
        agreement = (
            f"differ from predict's by {gap.typical:.2%} of their range, and at most {gap.largest:.2%}"
        )
    elif not gap.largest:
        agreement = "are the same as predict's"
    console.say(f"Checked on generated inputs: its outputs {agreement}.")
    console.say(f"Wrote {', '.join(map(str, exported.files))}")
