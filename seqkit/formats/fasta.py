"""FASTA: a line that starts with > names a record, and the lines below it hold its sequence."""

import polars as pl

from seqkit.errors import quoted
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    ids: list[str | None] = []
    lines: list[int] = []
    pieces: list[list[str]] = []
    for line, text in enumerate(map(str.strip, file.lines()), 1):
        if text.startswith(">"):
            ids.append(next(iter(text[1:].split()), None))  # the rest is a description
            lines.append(line)
            pieces.append([])
        elif text and not text.startswith(";"):
            if not pieces:
                problem = f"found {quoted(text, 30)} before any name. Put a line such as >name above it."
                raise file.error(problem, line)
            pieces[-1] += text.upper().split()
    if not pieces:
        raise file.error("there are no records. Start each with a line such as >name.")
    for line, sequence in zip(lines, pieces, strict=True):
        if not sequence:
            raise file.error("this record has no sequence. Add it below the name, or remove the name.", line)
    frame = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String), "text": list(map("".join, pieces))})
    return Table(frame, file.name, line_of=lines.__getitem__)
