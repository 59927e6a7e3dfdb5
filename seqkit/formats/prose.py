"""Plain text: a row to a line, so that joining the rows with newlines gives the text back."""

import polars as pl

from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    text = file.text().replace("\r\n", "\n")
    lines = text.split("\n" if "\n" in text else "\r")  # splitlines would also split at U+0085
    return Table(pl.DataFrame({"text": lines}), file.name, prose=True, line_of=lambda row: row + 1)
