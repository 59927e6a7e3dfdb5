"""An audio, image or video file, or a folder of them, as a table of paths."""

from pathlib import Path

import polars as pl

from seqkit.errors import UserError, counted, listed
from seqkit.formats.file import load
from seqkit.formats.table import FILE, Table
from seqkit.media.kinds import EXTENSIONS
from seqkit.notes import note
from seqkit.recipe.sources import natural_sort_key


def is_media(path: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS


def read_file(path: Path) -> Table:
    return Table(pl.DataFrame({FILE: [path.name]}), str(path), folder=path.parent)


def read_folder(folder: Path, transcribed: bool) -> Table:
    """Lists media files. A file's label is its subfolder, or its text is the transcript beside it."""
    paths = list_files(folder)
    files = [path for path in paths if is_media(path)]
    if not files:
        raise UserError("this is a folder with no audio, image or video. Name a file inside it.", str(folder))
    others = [path for path in paths if not is_media(path) and not (transcribed and path.suffix == ".txt")]
    if others:
        names = listed([path.as_posix() for path in others], most=3)
        note(f"left out {counted(len(others), 'file')} of no known media format ({names}).", folder)
    if transcribed:
        label, targets = "text", [_read_transcript(folder / path) for path in files]
    else:
        label, targets = "label", [path.parts[0] if path.parts[1:] else None for path in files]
    frame = pl.DataFrame({FILE: [path.as_posix() for path in files]})
    if not any(targets):
        return Table(frame, str(folder), folder=folder)
    return Table(frame.with_columns(pl.Series(label, targets, pl.String)), str(folder), label, folder=folder)


def list_files(folder: Path) -> list[Path]:
    """Returns relative paths in natural order (2 before 10). Each symlink is followed once."""
    found, pending, seen = [], [folder], set(folder.resolve().parents)
    while pending:
        inner = pending.pop()
        if inner.resolve() in seen:
            note("left out this link, which leads back to files that are read already.", inner)
            continue
        seen.add(inner.resolve())
        for path in sorted(inner.glob("[!.]*")):
            if path.is_dir():  # links wait until last, so that a folder keeps its own name
                pending.insert(0 if path.is_symlink() else len(pending), path)
            elif path.is_file():
                found.append(path.relative_to(folder))
    return sorted(found, key=lambda path: (natural_sort_key(str(path)), path))


def _read_transcript(media: Path) -> str | None:
    base = Path(media.stem).stem  # scan.bin.png has scan.gt.txt
    for path in map(media.with_name, (f"{media.stem}.gt.txt", f"{media.stem}.txt", f"{base}.gt.txt")):
        if path.is_file():
            return load(path).text().strip() if path.read_bytes().strip() else None
    return None
