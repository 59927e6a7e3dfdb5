"""Checksums of a recipe's sources, so that a later training can tell whether it has the same data."""

import hashlib
from pathlib import Path

from seqkit.data.rows import PART_NAMES
from seqkit.formats.media import list_files
from seqkit.recipe.keys import Data
from seqkit.recipe.sources import InMemory, Pair, Source, paths_in, without_fragment

Digests = dict[str, str | None]  # by path; None for data that cannot be read a second time


def source_digests(keys: Data) -> dict[str, Digests]:
    """Returns the checksums by part. A part that is cut from the training data has no sources."""
    parts = [*PART_NAMES, *(["static"] if keys.static else [])]
    return {part: _digests(getattr(keys, part)) for part in parts}


def _digests(source: Source | float) -> Digests:
    if isinstance(source, Pair):
        return _digests(source.inputs) | _digests(source.target)
    if isinstance(source, InMemory):
        return {"data given in Python": None}
    return {str(path): checksum_of(path) for path in paths_in(source)}


def checksum_of(source: Path) -> str | None:
    path = without_fragment(source)
    if path.is_dir():  # names and sizes, which spares reading all the media again
        listing = [(file.as_posix(), (path / file).stat().st_size) for file in list_files(path)]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() + source.name.removeprefix(path.name)
