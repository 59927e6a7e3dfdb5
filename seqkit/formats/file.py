"""A file's bytes, from disk or standard input, with a clear error for each way that they can be absent."""

import codecs
import gzip
import sys
import zlib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from seqkit.errors import UserError, quoted


@dataclass(frozen=True)
class File:
    name: str  # the name that messages use
    data: bytes  # unzipped, and with no byte order mark
    extension: str = ""  # in lower case, and without .gz
    part: str | None = None  # the NAME of FILE#NAME

    def error(self, problem: str, line: int | None = None) -> UserError:
        return UserError(problem, self.name, line=line)

    def refuse_binary(self) -> None:
        if b"\0" in self.data:
            raise self.error("this is not UTF-8 text: it holds binary data. Save it as UTF-8 text.")

    def text(self) -> str:
        self.refuse_binary()
        try:
            return self.data.decode("utf-8")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text. Save the file as UTF-8.", line) from None


def load(source: Path) -> File:
    path, part = _path_and_part(source)
    zipped = path.suffix.lower() == ".gz"
    try:
        data = gzip.decompress(path.read_bytes()) if zipped else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError("this is not a whole gzip file. Copy or compress it again.", str(path)) from None
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"there is no such file. {_nearest(path)}", str(path)) from None
    except IsADirectoryError:
        raise UserError("this is a folder. Name a file inside it.", str(path)) from None
    except OSError as error:
        raise UserError(f"the file cannot be read: {error.strerror}.", str(path)) from None
    extension = Path(path.stem if zipped else path.name).suffix.lower()
    return _file(str(path), data, extension, part)


def standard_input() -> File:
    return _file("standard input", sys.stdin.buffer.read())


def _file(name: str, data: bytes, extension: str = "", part: str | None = None) -> File:
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise UserError("this is empty. Give a file that holds data.", name)
    return File(name, data, extension, part)


def _path_and_part(source: Path) -> tuple[Path, str | None]:
    name, _, part = source.name.rpartition("#")
    if Path(name).suffix and not source.exists():  # a file's own name may hold a #
        return source.with_name(name), part
    return source, None


def _nearest(path: Path) -> str:
    if not path.parent.is_dir():
        return f"The folder {quoted(path.parent, 200)} does not exist."
    names = {other.name.casefold(): other.name for other in path.parent.glob("*")}
    nearest = get_close_matches(path.name.casefold(), names, n=1, cutoff=0.7)
    return f"Did you mean {quoted(names[nearest[0]])}?" if nearest else "Check its name and its folder."
