"""Where runs go, and how one is found. A run appears whole, by one rename, or not at all."""

import errno
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import uuid4

from seqkit.errors import UserError

MANIFEST = "run.json"
RECIPE_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Destination:
    path: Path
    numbered: bool  # whether a taken name gives way to NAME-2, NAME-3, ...

    @classmethod
    def choose(cls, recipe: Path | None, out: Path | None) -> "Destination":
        if out is None:
            return cls(_first_run(recipe) if recipe else Path("runs", "run"), numbered=True)
        if out.exists() and not (out.is_dir() and not any(out.iterdir())):
            held = (
                "a finished run, which is never overwritten" if (out / MANIFEST).exists() else "other files"
            )
            problem = f"this already holds {held}" if out.is_dir() else "this is a file"
            raise UserError(f"{problem}. Choose another folder for --out.", str(out))
        return cls(out.resolve() if out.is_symlink() or not out.name else out, numbered=False)

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A hidden folder to write in, which is removed unless it is published."""
        draft = self.path.with_name(f".{self.path.name}.{uuid4().hex[:8]}.partial")
        try:
            draft.mkdir(parents=True)
        except OSError as error:
            problem = f"a run cannot be written here ({error.strerror}). Choose another folder with --out."
            raise UserError(problem, str(self.path)) from None
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def publish(self, draft: Path) -> Path:
        """A rename never replaces a folder that holds files, so two trainings cannot collide."""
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
    runs = _numbered(_first_run(path))
    for number in sorted(runs, reverse=True):
        # `sales-2` may be the first run of sales-2.yaml, and not the second of sales.yaml.
        if (runs[number] / MANIFEST).is_file() and _made_by(runs[number]) in (path.stem, None):
            return runs[number]
    raise UserError(f"this recipe has no finished run yet. Train it with `seqkit train {path}`.", str(path))


def _first_run(recipe: Path) -> Path:
    return recipe.parent / "runs" / recipe.stem


def _numbered(first: Path) -> dict[int, Path]:
    pattern = re.compile(re.escape(first.name) + r"(?:-([2-9]|[1-9][0-9]{1,2}))?")
    paths = first.parent.iterdir() if first.parent.is_dir() else ()
    return {int(match[1] or 1): path for path in paths if (match := pattern.fullmatch(path.name))}


def _made_by(run: Path) -> str | None:
    try:
        name: str | None = json.loads((run / MANIFEST).read_bytes())["recipe"]
    except (ValueError, KeyError, TypeError):
        return None  # opening it says what is wrong
    return name
