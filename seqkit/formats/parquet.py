"""Parquet tables. A column of lists holds sequences."""

import polars as pl
import polars.selectors as cs

from seqkit.errors import listed
from seqkit.formats.file import File
from seqkit.formats.guards import check_size, check_width, refuse_corrupt
from seqkit.formats.in_memory import frame_table
from seqkit.formats.parquet_size import expanded_size
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import note

_CELL_BYTES = 8


def read(file: File, options: ReadOptions) -> Table:
    with refuse_corrupt(file, "Copy or save it again."):
        scan = pl.scan_parquet(file.data)
        check_width(file, len(scan.collect_schema()))
        rows = scan.select(pl.len()).collect().item()  # from the footer, with no row read
        check_size(file, rows * len(scan.collect_schema()) * _CELL_BYTES)
        check_size(file, expanded_size(file.data))
        frame = scan.collect()
    texts = frame.select(cs.string() | cs.categorical() | cs.enum())  # a repeated one is stored once
    check_size(file, sum(int(one.cast(pl.String).str.len_bytes().cast(pl.Int64).sum()) for one in texts))
    unusable = frame.select(cs.struct() | cs.binary() | cs.list(cs.string() | cs.struct())).columns
    if unusable:
        note(f"left out {listed(unusable)}. Bytes, records and lists of text are not read.", file.name)
    return frame_table(frame.drop(unusable), options, file.name)
