"""Where runs go, and how one is found. A run appears whole, by one rename, or not at all."""

import errno
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from seqkit.errors import UserError
from seqkit.files import sync

MANIFEST = "run.json"
MARKS = (MANIFEST, "model.onnx")  # either shows that a folder is a run
RECIPE_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Destination:
    path: Path
    numbered: bool  # whether a taken name gives way to NAME-2, NAME-3, ...

    @classmethod
    def choose(cls, recipe: Path | None, out: Path | None) -> "Destination":
        if out is None:
            return cls(_first_run(recipe) if recipe else Path("runs", "run"), numbered=True)
        return cls(out.resolve() if out.is_symlink() or not out.name else out, numbered=False)

    def refuse_if_taken(self) -> None:
        path = self.path
        if not self.numbered and path.is_mount():
            problem = "this is a mount point, whose place a run cannot take. Name a new folder inside it."
            raise UserError(problem, str(path))
        if not self.numbered and path.exists() and not (path.is_dir() and not any(path.iterdir())):
            held = "a finished run, which is never overwritten" if any(self.finished()) else "other files"
            problem = f"this already holds {held}" if path.is_dir() else "this is a file"
            raise UserError(f"{problem}. Choose another folder for --out.", str(path))

    def finished(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The runs that are there, damaged ones too, with their manifests. The newest comes first."""
        runs = _numbered(self.path) if self.numbered else {1: self.path}
        paths = [runs[number] for number in sorted(runs, reverse=True)]
        return ((path, _manifest(path)) for path in paths if any((path / name).is_file() for name in MARKS))

    def publish(self, draft: Path) -> Path:
        """A rename never replaces a folder that holds files, so two trainings cannot collide."""
        sync(draft)
        newest = max(_numbered(self.path), default=0) if self.numbered else 0
        for number in count(newest + 1):
            path = self.path if number == 1 else self.path.with_name(f"{self.path.name}-{number}")
            try:
                return draft.rename(path)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                    raise
        raise AssertionError("unreachable")


def find_run(path: Path) -> Path:
    """A run folder, or the newest finished run of a recipe."""
    if (path / MANIFEST).is_file():
        return path
    if path.is_dir():
        raise UserError(f"this is not a finished run: it has no {MANIFEST}.", str(path))
    if not path.exists():
        raise UserError("there is no such run folder or recipe.", str(path))
    if path.suffix.lower() not in RECIPE_SUFFIXES:
        raise UserError("expected a run folder or a recipe first, and the data file after it.", str(path))
    for run, manifest in Destination.choose(path, None).finished():
        # `sales-2` may be the first run of sales-2.yaml, and not the second of sales.yaml.
        if manifest.get("recipe") in (path.stem, None):
            return find_run(run)
    raise UserError(f"this recipe has no finished run yet. Train it with `seqkit train {path}`.", str(path))


def _first_run(recipe: Path) -> Path:
    return recipe.parent / "runs" / recipe.stem


def _numbered(first: Path) -> dict[int, Path]:
    pattern = re.compile(re.escape(first.name) + r"(?:-([2-9]|[1-9][0-9]{1,2}))?")
    paths = first.parent.iterdir() if first.parent.is_dir() else ()
    return {int(match[1] or 1): path for path in paths if (match := pattern.fullmatch(path.name))}


def _manifest(run: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((run / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError, RecursionError):
        return {}  # opening it says what is wrong
