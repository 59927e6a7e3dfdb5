"""The syntax that the arrow notation and MATLAB share: separated calls, `name(value, option=value)`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from seqkit.errors import UserError, quoted

STRING = r"""(?<![\w)\]}])'[^'\n]*'|"[^"\n]*\""""  # a ' straight after a value is MATLAB's transpose
_CLOSING = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Piece:
    """A stretch of a chain's text that remembers its place."""

    text: str
    start: int  # in `source`
    source: str

    def part(self, start: int, end: int | None = None) -> "Piece":
        text = self.text[start:end]
        return Piece(text.strip(), self.start + start + len(text) - len(text.lstrip()), self.source)

    def split(self, separator: str) -> list["Piece"]:
        """The non-empty parts between matches of `separator` that lie outside brackets and quotes."""
        parts, start = [], 0
        opened: list[str] = []
        for match in re.finditer(rf"{STRING}|[()\[\]{{}}]|(?P<separator>{separator})", self.text):
            mark = match[0]
            if mark in _CLOSING:
                opened.append(mark)
            elif mark in _CLOSING.values():
                if not opened or _CLOSING[opened.pop()] != mark:
                    raise self.part(match.start()).refusal(f'"{mark}" matches no opening bracket.')
            elif match["separator"] and not opened:
                parts.append(self.part(start, match.start()))
                start = match.end()
        rest = self.part(start)
        if opened:
            first_line = rest.text.partition("\n")[0]
            raise rest.refusal(f'{quoted(first_line)} lacks a closing "{_CLOSING[opened[-1]]}".')
        return [part for part in [*parts, rest] if part.text]

    def refusal(self, problem: str) -> UserError:
        line = self.source.count("\n", 0, self.start) + 1 if "\n" in self.source else None
        return UserError(problem, line=line, key="layers")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives this piece's line to a refusal that has none."""
        try:
            yield
        except UserError as error:
            if error.line:
                raise
            raise self.refusal(error.problem) from None


@dataclass(frozen=True)
class Call:
    name: str
    values: list[str]
    options: list[tuple[str, str]]
    piece: Piece
    arguments: list[Piece]  # all of them, as written


def read_call(piece: Piece) -> Call | None:
    """None when the piece is anything but one `name` or `name(...)`."""
    match = re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", piece.text, re.DOTALL)
    if not match:
        return None
    if -1 in accumulate((mark == "(") - (mark == ")") for mark in re.sub(STRING, "", match[2] or "")):
        return None  # as in `a(1) b(2)`
    arguments = piece.part(*match.span(2)).split(",") if match[2] else []
    values: list[str] = []
    options: list[tuple[str, str]] = []
    for argument in arguments:
        if option := re.fullmatch(r"(\w+)\s*=\s*(.*)", argument.text, re.DOTALL):
            options.append((option[1], option[2]))
        elif options:
            raise argument.refusal(f"{quoted(argument.text)} must come before the named arguments.")
        else:
            values.append(argument.text)
    return Call(match[1], values, options, piece, arguments)


def without_comments(source: str, comment: str) -> Piece:
    """Comments become spaces, so that all else keeps its place."""
    text = re.sub(
        rf"{STRING}|(?P<comment>{comment})",
        lambda match: " " * len(match[0]) if match["comment"] else match[0],
        source,
    )
    return Piece(text, 0, source).part(0)


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(STRING, text) else text
