"""Reading a file other than the training file, which may be saved as that was, or plainly."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from seqkit.data import columns
from seqkit.data.reshaped import without_empty_rows
from seqkit.data.schema import Schema
from seqkit.data.tagged import in_steps
from seqkit.errors import UserError, counted
from seqkit.formats.file import File
from seqkit.formats.reading import read
from seqkit.formats.table import ReadOptions, Table
from seqkit.notes import collecting, note

STANDARD_INPUT = "standard input"


def read_like(source: object, schema: Schema, with_targets: bool) -> Table:
    """The first reading that gives the schema's columns; failing that, the training file's."""
    plain = schema.read_options()
    if not isinstance(source, str | Path | File) or not schema.dialect.keys() - {"layout"}:
        return _shaped(read(source, plain), schema, with_targets)
    if str(source) == "-":
        return _from_standard_input(schema, with_targets)
    stored = replace(plain, **schema.dialect)
    if stored.columns or stored.separator:
        stored = replace(stored, prose=False)
    if stored.encoding and _is_utf8(source):
        stored = replace(stored, encoding=None)
    for options in dict.fromkeys(_readings(stored, plain, schema, with_targets)):
        table = None
        with collecting() as notes, suppress(UserError):
            raw = read(source, options)
            wants_header = stored.columns and not options.columns and not options.prose
            table = None if wants_header and _nameless(raw) else _shaped(raw, schema, with_targets)
        if table and _fits(table, options, stored, schema, with_targets):
            if options.skip_rows:
                notes.append(f"{source}: skipped {counted(options.skip_rows, 'line')} (data.skip_rows).")
            for message in notes:
                note(message)
            return table
    return _shaped(read(source, stored), schema, with_targets)


def _readings(
    stored: ReadOptions, plain: ReadOptions, schema: Schema, with_targets: bool
) -> Iterator[ReadOptions]:
    if stored.columns:  # a header comes first, since `columns` would take it for a row
        yield replace(stored, columns=(), skip_rows=None)
        yield replace(plain, prose=False)
    without_targets = tuple(name for name in stored.columns if name not in schema.targets)
    for names in (stored.columns, *([] if with_targets or schema.series else [without_targets])):
        if len(names) == 1 < len(stored.columns) and plain.prose:
            yield replace(plain, encoding=stored.encoding)
        yield replace(stored, columns=names, skip_rows=None)
        yield replace(stored, columns=names)
    yield plain


def _nameless(table: Table) -> bool:
    """Whether the reader, and not a header, named the columns."""
    names = table.frame.columns
    return names == ["text"] or names == [f"column_{at + 1}" for at in range(len(names))]


def _shaped(table: Table, schema: Schema, with_targets: bool) -> Table:
    table = without_empty_rows(table)
    if schema.tagged:
        return in_steps(table, schema)
    return schema.wide.gather(table, with_targets) if schema.wide else table


def _fits(
    table: Table, options: ReadOptions, stored: ReadOptions, schema: Schema, with_targets: bool
) -> bool:
    targets = schema.targets if (with_targets or schema.series) and not schema.derived else {}
    if table.prose:
        return not targets
    kinds = schema.inputs | targets
    for name in (*([] if schema.implied_id else schema.id), *kinds):
        if (found := columns.find(table, name)) is None:
            return False
        if kinds.get(name) == "number" and not _numeric(table.frame[found], stored, options):
            return False
    # Under names that include the target, a line without one would lose its first word to it.
    for name, kind in schema.targets.items():
        if name in options.columns and name in table.frame.columns and not with_targets:
            cells = columns.labels(table, name).drop_nulls()
            known = (
                cells.is_in(schema.labels)
                if kind == "category"
                else cells.cast(float, strict=False).is_not_null()
            )
            if 2 * known.sum() < len(cells):
                return False
    # With no header and no numbers, nothing tells a title from a row, so the recipe's word stands.
    unsure = options.columns and "number" not in kinds.values() and not schema.wide
    return not (unsure and stored.skip_rows and not options.skip_rows)


def _numeric(column: pl.Series, stored: ReadOptions, options: ReadOptions) -> bool:
    if stored.skip_rows and not options.skip_rows:  # a title would be at the top
        top = column.head(stored.skip_rows)
        if top.cast(pl.Float64, strict=False).count() < top.count():
            return False
    return columns.kind_of(column, "text") == "number"


def _is_utf8(source: str | Path | File) -> bool:
    """Text in another encoding is all but never valid UTF-8 too."""
    try:
        return "\0" not in (source.data if isinstance(source, File) else Path(source).read_bytes()).decode()
    except (OSError, UnicodeDecodeError):
        return False


def _from_standard_input(schema: Schema, with_targets: bool) -> Table:
    """By way of a file, since a pipe cannot be read a second time."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        path.write_bytes(sys.stdin.buffer.read())
        try:
            with collecting() as notes:
                table = read_like(path, schema, with_targets)
        except UserError as error:
            raise replace(error, file=STANDARD_INPUT) from None
    for message in notes:
        note(message.replace(str(path), STANDARD_INPUT))
    return replace(table, source=STANDARD_INPUT)
