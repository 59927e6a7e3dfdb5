"""Whatever the user has, as a table."""

from importlib import import_module
from pathlib import Path

from seqkit.errors import listed, quoted
from seqkit.formats.file import File, load, standard_input
from seqkit.formats.table import ReadOptions, Table

# Each module has `read(file, options) -> Table`, and is imported only when its format is read.
READERS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".txt": "prose",
    ".ts": "ts",
    ".npz": "npz",
}
WITH_PARTS = {".npz"}  # the formats that FILE#NAME can choose from


def read(source: object, options: ReadOptions) -> Table:
    """Reads a path (`-` is standard input), a Polars or pandas frame, an array, or a list of examples."""
    if not isinstance(source, str | Path):
        from seqkit.formats import memory

        return memory.read(source, options)
    if str(source) == "-":
        file, reader = standard_input(), "prose" if options.prose else "delimited"
    else:
        file = load(Path(source))
        reader = _reader_of(file, options)
    table: Table = import_module(f"seqkit.formats.{reader}").read(file, options)
    return table


def _reader_of(file: File, options: ReadOptions) -> str:
    if file.part is not None and file.extension not in WITH_PARTS:
        raise file.error(f"this kind of file has no named parts. Remove {quoted('#' + file.part)}.")
    if file.extension in READERS:
        return READERS[file.extension]
    if options.prose:
        return "prose"
    found = f"the extension {quoted(file.extension)}" if file.extension else "a name with no extension"
    raise file.error(f"the format is not known from {found}. Use one of {listed(READERS, most=24)}.")
