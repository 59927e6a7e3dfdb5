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
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe for its newest run.")],
    max_ids: Annotated[
        int, typer.Option(metavar="N", min=1, help="Ids to remember; the least recently seen go first.")
    ] = MAX_IDS,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The rare label's probability, or the anomaly score, to flag from.")
    ] = None,
    beam: Annotated[int | None, typer.Option(help="Translations to keep in the search.")] = None,
    length: Annotated[int | None, typer.Option(help="As in predict.", rich_help_panel=GENERATION)] = None,
    temperature: Annotated[
        float | None, typer.Option(help="As in predict.", rich_help_panel=GENERATION)
    ] = None,
    top_k: Annotated[int | None, typer.Option(help="As in predict.", rich_help_panel=GENERATION)] = None,
    top_p: Annotated[float | None, typer.Option(help="As in predict.", rich_help_panel=GENERATION)] = None,
    seed: Annotated[int | None, typer.Option(help="As in predict.", rich_help_panel=GENERATION)] = None,
) -> None:
    """Answer each row of CSV or JSON Lines on standard input as it arrives."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.tasks.options import PredictOptions
    from seqkit.workflows.stream import stream

    if decimal not in (None, ".", ","):
        raise UserError(f'--decimal is {quoted(decimal)}, but must be "." or ",".')
    options = PredictOptions(length, temperature, top_k, top_p, None, seed, threshold, beam)
    console.heed_ctrl_c()
    read = sys.stdin.buffer.read1  # type: ignore[union-attr]
    shown, answered, bad = console.harmless if sys.stdout.isatty() else str, False, 0
    for batch in stream(RunFolder.open(run), lambda: read(READ_BYTES), options, max_ids, decimal):
        console.warnings(batch.notes)
        for fault in batch.faults:
            console.say(str(fault))
        if batch.text:
            try:
                print(shown(batch.text), end="", flush=True)
            except BrokenPipeError:  # the reader has all that it wants
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit
                return
        answered, bad = answered or bool(batch.text), bad + len(batch.faults)
    if bad:
        console.say(f"{counted(bad, 'bad row')} got no answer.")
        raise typer.Exit(0 if answered else 2)
