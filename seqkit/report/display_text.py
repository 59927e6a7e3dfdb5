"""Users' text, made fit to be shown."""

import unicodedata

# XML forbids most control characters, and the others would be invisible.
_UNPRINTABLE = dict.fromkeys([*range(32), *range(127, 160), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], "�")
_IN_PROSE = _UNPRINTABLE | {ord("\n"): "\n", ord("\t"): " ", ord("\r"): ""}


def printable(text: str) -> str:
    return text.translate(_IN_PROSE)


def label(text: str, widest: int = 60) -> str:
    """On one line, and visible even if it is a space. Long names often differ only at one of their ends."""
    text = printable(text).replace("\n", "↵")
    text = text if text.strip() else "␣" * len(text)
    if width(text) <= widest:
        return text
    return _cut(text, widest // 2)[0] + "…" + _cut(text[::-1], (widest - 1) // 2)[0][::-1]


def width(text: str) -> int:
    """In the cells of a fixed-width font."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _cut(text: str, widest: int) -> list[str]:
    pieces, used = [""], 0
    for letter in text:
        if (used := used + width(letter)) > widest:
            pieces.append("")
            used = width(letter)
        pieces[-1] += letter
    return pieces
