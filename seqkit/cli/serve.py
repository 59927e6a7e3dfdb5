"""`seqkit serve`."""

from pathlib import Path
from typing import Annotated

import typer

from seqkit.extras import require_extra
from seqkit.notes import collecting


def serve(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe to use its newest run.")
    ],
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to bind. Needs SEQKIT_TOKEN unless loopback.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="The port to listen on; 0 picks a free one.")
    ] = 8000,
) -> None:
    """Serve predictions over HTTP at POST /predict."""
    require_extra("serve")
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.server import listening
    from seqkit.workflows.latest_rows import with_pinned_rows

    with collecting() as notes:
        folder = with_pinned_rows(RunFolder.open(run))
    console.print_notes(notes)
    listening.serve(
        folder, host, port, lambda url: console.say(f"Serving {folder.path} at {url} until Ctrl-C.")
    )
