"""Plain text: a row to a line, so that joining the rows with newlines gives the text back."""

import polars as pl

from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    lines = pl.DataFrame({"text": file.lines()})
    return Table(lines, file.name, prose=True, line_of=lambda row: row + 1, found=file.found, named=False)
