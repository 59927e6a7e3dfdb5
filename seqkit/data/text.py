"""Text as a sequence of tokens."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from seqkit.data.rows import TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Spans
from seqkit.data.vocabulary import UNKNOWN, Vocabulary
from seqkit.errors import UserError, counted, listed
from seqkit.notes import note
from seqkit.recipe.keys import Adapter, Tokens

NEWLINE = "\n"
BETWEEN_SPACES = r"\n|\S+"
WORDS_AND_MARKS = r"\n|\w+(?:['’]\w+)*|\S"


def has_spaces(texts: pl.Series) -> bool:
    """Whether words can be told apart: not in names, DNA or Chinese."""
    return float(texts.str.strip_chars().str.contains(" ", literal=True).sum()) > len(texts) / 3


class TextEncoding(BaseModel):
    kind: Literal["text"] = "text"
    column: str
    tokens: Tokens
    lowercase: bool
    split_punctuation: bool
    framed: bool  # a newline before and after each text marks where it begins and ends
    vocabulary: Vocabulary = Vocabulary(entries=[])

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, adapter: Adapter, tokens: Tokens) -> Self:
        [column] = schema.inputs
        encoding = cls(
            column=column,
            tokens=tokens,
            lowercase=adapter.lowercase,
            split_punctuation=adapter.split_punctuation,
            framed=schema.layout == "lines",
        )
        seen = _flat(encoding._split(encoding._frame(rows.frame[column].filter(rows.part == TRAIN))))
        encoding.vocabulary = Vocabulary.fit(seen, adapter.max_vocabulary, adapter.min_count)
        if not encoding.vocabulary.entries:
            raise UserError(f"the training text has no {tokens} to learn from.", rows.source)
        return encoding

    def describe(self) -> str:
        return f"{self.tokens}, {len(self.vocabulary.entries):,} in the vocabulary"

    def encode(self, rows: Rows) -> Spans:
        return self.encode_texts(self._frame(rows.frame[self.column]), rows.source)

    def encode_texts(self, texts: pl.Series, source: str) -> Spans:
        split = self._split(texts)
        lengths = split.list.len().to_numpy().astype(np.int64)
        tokens = _flat(split)
        ids = self.vocabulary.encode(tokens)
        if len(unknown := tokens.filter(ids == UNKNOWN)):
            some = unknown.unique(maintain_order=True).head(3)
            note(
                f"{source}: read {counted(len(unknown), self.tokens[:-1])} of {len(tokens):,} as unknown, "
                f"being rare or unseen in training, such as {listed(some)}."
            )
        return Spans(ids, np.cumsum(lengths) - lengths, lengths)

    def extend(self, text: str, ids: list[int]) -> str:
        """The text with these tokens written after it."""
        pieces = [text] if text else []
        for token in ("�" if number == UNKNOWN else self.vocabulary.entries[number - 1] for number in ids):
            spaced = self.tokens == "words" and pieces and not pieces[-1][-1].isspace() and token != NEWLINE
            pieces.append(" " + token if spaced else token)
        return "".join(pieces)

    def _frame(self, texts: pl.Series) -> pl.Series:
        return NEWLINE + texts + NEWLINE if self.framed else texts

    def _split(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.normalize("NFC")  # é is one token, however it was typed
        if self.lowercase:
            texts = texts.str.to_lowercase()
        if self.tokens == "characters":
            return texts.str.split("")
        return texts.str.extract_all(WORDS_AND_MARKS if self.split_punctuation else BETWEEN_SPACES)


def _flat(split: pl.Series) -> pl.Series:
    return split.explode(empty_as_null=False)
