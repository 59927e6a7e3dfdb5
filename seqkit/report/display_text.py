"""Sanitises and truncates user text for display."""

import unicodedata
from bisect import bisect_right
from itertools import accumulate

# XML forbids most control characters, and the others would be invisible.
_UNPRINTABLE = dict.fromkeys([*range(32), *range(127, 160), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "�")
_REPLACEMENTS = _UNPRINTABLE | {ord("\n"): "\n", ord("\t"): " ", ord("\r"): ""}


def printable(text: str) -> str:
    return text.translate(_REPLACEMENTS)


def label(text: str, max_width: int = 60) -> str:
    """Returns one line with whitespace visible, cut in the middle since long names often differ at an end."""
    text = printable(text).replace("\n", "↵")
    text = text if text.strip() else "␣" * len(text)
    if width(text) <= max_width:
        return text
    return _prefix(text, max_width // 2) + "…" + _prefix(text[::-1], (max_width - 1) // 2)[::-1]


def width(text: str) -> int:
    """Returns the display width, in the cells of a fixed-width font."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _prefix(text: str, max_width: int) -> str:
    return text[: bisect_right(list(accumulate(map(width, text))), max_width)]
