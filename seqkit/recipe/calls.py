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
class Fragment:
    """A substring of a chain's text, with its position for error messages."""

    text: str
    start: int  # in `source`
    source: str

    def part(self, start: int, end: int | None = None) -> "Fragment":
        text = self.text[start:end]
        return Fragment(text.strip(), self.start + start + len(text) - len(text.lstrip()), self.source)

    def split(self, separator: str) -> list["Fragment"]:
        """Returns the non-empty parts between matches of `separator` that lie outside brackets and quotes."""
        parts, start = [], 0
        opened: list[str] = []
        for match in re.finditer(rf"{STRING}|[()\[\]{{}}]|(?P<separator>{separator})", self.text):
            mark = match[0]
            if mark in _CLOSING:
                opened.append(mark)
            elif mark in _CLOSING.values():
                if not opened or _CLOSING[opened.pop()] != mark:
                    raise self.part(match.start()).error(f'"{mark}" matches no opening bracket.')
            elif match["separator"] and not opened:
                parts.append(self.part(start, match.start()))
                start = match.end()
        rest = self.part(start)
        if opened:
            first_line = rest.text.partition("\n")[0]
            raise rest.error(f'{quoted(first_line)} lacks a closing "{_CLOSING[opened[-1]]}".')
        return [part for part in [*parts, rest] if part.text]

    def error(self, problem: str) -> UserError:
        line = self.source.count("\n", 0, self.start) + 1 if "\n" in self.source else None
        return UserError(problem, line=line, key="layers")

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Adds this fragment's line number to an error that has none."""
        try:
            yield
        except UserError as error:
            if error.line:
                raise
            raise self.error(error.problem) from None


@dataclass(frozen=True)
class Call:
    name: str
    values: list[str]
    options: list[tuple[str, str]]
    fragment: Fragment
    arguments: list[Fragment]  # all of them, as written


def parse_call(fragment: Fragment) -> Call | None:
    """Returns None unless the fragment is exactly one `name` or `name(...)`."""
    match = re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", fragment.text, re.DOTALL)
    if not match:
        return None
    if -1 in accumulate((mark == "(") - (mark == ")") for mark in re.sub(STRING, "", match[2] or "")):
        return None  # as in `a(1) b(2)`
    arguments = fragment.part(*match.span(2)).split(",") if match[2] else []
    values: list[str] = []
    options: list[tuple[str, str]] = []
    for argument in arguments:
        if option := re.fullmatch(r"(\w+)\s*=\s*(.*)", argument.text, re.DOTALL):
            options.append((option[1], option[2]))
        elif options:
            raise argument.error(f"{quoted(argument.text)} must come before the named arguments.")
        else:
            values.append(argument.text)
    return Call(match[1], values, options, fragment, arguments)


def without_comments(source: str, comment: str) -> Fragment:
    """Replaces comments with spaces, so that positions do not shift."""
    text = re.sub(
        rf"{STRING}|(?P<comment>{comment})",
        lambda match: " " * len(match[0]) if match["comment"] else match[0],
        source,
    )
    return Fragment(text, 0, source).part(0)


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(STRING, text) else text
