"""Spelling variants of one label, category or id: `7` and `7.0`, `True` and `1`, `Spam` and `spam`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl

# "words" ignores letter case in words, but not in codes such as `CM7` and `Cm7`, where it may be the meaning.
IgnoreCase = Literal["never", "words", "always"]

BOOLEANS = {"true": "1", "false": "0"}
SHORT_WORDS = frozenset({"no", "ok", "on", "up", "ja", "si", "sí", "да"})
MAX_CODE_LETTERS = 4
MAX_PYTHON_ROWS = 32  # so few are checked faster in Python than by a query

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_SPACES = re.compile(r"[^\S\r\n]+")
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_MAYBE_UNNORMALIZED = r"[\s--[ ]]|^ | $|  |\.0+$|[\p{M}\p{Cf}\u1100-\u11ff\u2126\u212a\u212b\uf900-\ufaff]"


def normalize(value: str) -> str:
    """Composes accents, leaves single plain spaces between words, and turns `7.0` into `7`. `007` stays."""
    value = _SPACES.sub(" ", unicodedata.normalize("NFC", value).translate(_INVISIBLE)).strip()
    whole = _WHOLE_NUMBER.fullmatch(value)
    return whole[1] if whole else value


def normalized(column: pl.Series) -> pl.Series:
    """`normalize` for each cell of a column of text."""
    if column.dtype != pl.String:
        return column
    suspects = column
    if len(column) > MAX_PYTHON_ROWS:
        suspects = column.filter(column.str.contains(_MAYBE_UNNORMALIZED)).unique()
    changes = {cell: plain for cell in suspects.to_list() if cell and (plain := normalize(cell)) != cell}
    return column.replace(changes) if changes else column


def unify_spellings(column: pl.Series) -> pl.Series:
    """Gives each value the spelling of its first occurrence, so that a value with one spelling keeps it."""
    if len(column) == 1 or (plain := normalized(column)) is column:
        return column
    return column.to_frame().select(pl.first().first().over(plain)).to_series()


class Spellings:
    """The accepted spelling of each value, found from any variant of it."""

    def __init__(self, accepted: Iterable[str] = (), ignore_case: IgnoreCase = "words") -> None:
        self.ignore_case = ignore_case
        self.by_key: dict[str, list[str]] = {}  # several to a key where letter case tells them apart
        for value in accepted:
            self.add(value)

    def add(self, value: str) -> None:
        self.by_key.setdefault(_key(value), []).append(value)

    def find(self, value: str) -> str | None:
        candidates = self.by_key.get(_key(value), [])
        same = [accepted for accepted in candidates if self._same(value, accepted)]
        return max(same, key=lambda one: (one == value, one.lower() == value.lower()), default=None)

    def replacements(self, values: pl.Series) -> dict[str, str]:
        """Maps each variant among the values to its accepted spelling."""
        found = {value: self.find(value) for value in values.drop_nulls().unique(maintain_order=True)}
        return {value: accepted for value, accepted in found.items() if accepted and accepted != value}

    def _same(self, one: str, other: str) -> bool:
        one, other = normalize(one), normalize(other)
        if one == other or self.ignore_case == "always" or _key(one) in BOOLEANS.values():
            return True
        if self.ignore_case == "never":
            return False
        differing = [pair for pair in zip(one.split(), other.split(), strict=True) if pair[0] != pair[1]]
        # Beside a word that differs, as in `Not A Bug`, a lone letter differs for the same reason.
        return any(map(_is_word, differing))


def most_common_spellings(column: pl.Series, ignore_case: IgnoreCase = "words") -> Spellings:
    spellings = Spellings(ignore_case=ignore_case)
    counts = column.drop_nulls().alias("value").value_counts()
    for value in counts.sort("count", "value", descending=[True, False])["value"]:
        if spellings.find(value) is None:
            spellings.add(value)
    return spellings


def booleans_as_numbers(column: pl.Series) -> pl.Series:
    """Converts a column of only Booleans, however spelled, to `1` and `0`. Any other is unchanged."""
    cells = column.drop_nulls().unique()
    if not all(_key(cell) in BOOLEANS.values() for cell in cells):
        return column
    return column.replace({cell: _key(cell) for cell in cells})


def _key(value: str) -> str:
    folded = normalize(value).casefold()
    return BOOLEANS.get(folded, folded)


def _is_word(spellings: Sequence[str]) -> bool:
    """`Spam` and `SPAM` are a word. `Cm7` and `CM7`, `Ebm` and `EbM`, or `iii` and `III` may be two codes."""
    folded = spellings[0].casefold()
    if not any(len(set(run)) > 1 for run in re.findall(r"[^\W\d_]{3,}", folded)):
        return folded in SHORT_WORDS
    if all(one in (one.lower(), one.upper(), one.title(), one.capitalize()) for one in spellings):
        return True
    return sum(map(str.isalpha, folded)) > MAX_CODE_LETTERS and not any(map(str.isdigit, folded))
