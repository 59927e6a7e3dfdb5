"""`seqkit serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from seqkit.errors import UserError

LIBRARIES = ("fastapi", "uvicorn")


def serve(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe for its newest run.")],
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on. Any but loopback needs SEQKIT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Answer over HTTP, at POST /predict."""
    if not all(map(find_spec, LIBRARIES)):
        raise UserError(
            "serving needs the serve extra. "
            "In seqkit's folder, run: pip install -c constraints.txt '.[serve]'"
        )
    from seqkit.cli import show
    from seqkit.runs.folder import RunFolder
    from seqkit.server import listening

    folder = RunFolder.open(run)
    listening.serve(folder, host, port, lambda url: show.say(f"Serving {folder.path} at {url} until Ctrl-C."))
