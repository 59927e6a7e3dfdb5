"""`seqkit stream`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from seqkit.errors import UserError, counted, quoted

MAX_IDS = 100_000
READ_BYTES = 1 << 18
GENERATION = "Text generation"


def stream_rows(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe to use its newest run.")
    ],
    max_ids: Annotated[
        int, typer.Option(metavar="N", min=1, help="Maximum ids to keep; the least recently seen is evicted.")
    ] = MAX_IDS,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="Decision threshold on the rare label's probability or the anomaly score."),
    ] = None,
    beam: Annotated[int | None, typer.Option(help="Beam width of a translation's beam search.")] = None,
    length: Annotated[
        int | None, typer.Option(help="Number of tokens to generate.", rich_help_panel=GENERATION)
    ] = None,
    temperature: Annotated[
        float | None,
        typer.Option(
            help="Sampling temperature: 0 is greedy, 1 is the model's distribution. Default: 0.8.",
            rich_help_panel=GENERATION,
        ),
    ] = None,
    top_k: Annotated[
        int | None,
        typer.Option(help="Top-k sampling: keep the K most likely tokens.", rich_help_panel=GENERATION),
    ] = None,
    top_p: Annotated[
        float | None,
        typer.Option(
            help="Nucleus sampling: keep the most likely tokens with a total probability of P.",
            rich_help_panel=GENERATION,
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Random seed, for reproducible text.", rich_help_panel=GENERATION)
    ] = None,
) -> None:
    """Predict on each CSV or JSON Lines row of standard input as it arrives."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.tasks.options import PredictOptions
    from seqkit.workflows.stream import stream

    if decimal not in (None, ".", ","):
        raise UserError(f'--decimal is {quoted(decimal)}, but must be "." or ",".')
    options = PredictOptions(length, temperature, top_k, top_p, None, seed, threshold, beam)
    console.enable_ctrl_c()
    read = sys.stdin.buffer.read1  # type: ignore[union-attr]
    sanitize, predicted, bad_rows = console.sanitize if sys.stdout.isatty() else str, False, 0
    for batch in stream(RunFolder.open(run), lambda: read(READ_BYTES), options, max_ids, decimal):
        console.print_notes(batch.notes)
        for fault in batch.faults:
            console.say(str(fault))
        if batch.text:
            try:
                print(sanitize(batch.text), end="", flush=True)
            except BrokenPipeError:  # the reader has closed the pipe
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
                return
        predicted, bad_rows = predicted or bool(batch.text), bad_rows + len(batch.faults)
    if bad_rows:
        console.say(f"{counted(bad_rows, 'bad row')} got no prediction.")
        raise typer.Exit(0 if predicted else 2)
