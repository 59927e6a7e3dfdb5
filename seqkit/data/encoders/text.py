"""Text as a sequence of tokens."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl

from seqkit.data.encoders.affixes import PIECES, affix_features
from seqkit.data.encoders.base import EXAMPLE_STEPS, Encoder, FeatureGroup, Fields
from seqkit.data.encoders.scaling import InputSpec
from seqkit.data.encoders.vocabulary import UNKNOWN, Vocabulary
from seqkit.data.rows import TRAIN, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Spans
from seqkit.errors import UserError, counted, listed
from seqkit.notes import note
from seqkit.recipe.keys import Recipe, Tokens

NEWLINE = "\n"
BETWEEN_SPACES = r"\n|\S+"
WORDS_AND_MARKS = r"\n|\w+(?:['’]\w+)*|\S"
WORDS_WITH_SPACES = r"\n|[^\S\n]?(?:\w+|\S)"
COLLAPSED = r"\s{2,}|\n"  # becomes one space in a target text


class TextEncoder(Encoder):
    column_kinds = ("text",)

    kind: Literal["text"] = "text"
    column: str
    tokens: Tokens
    lowercase: bool
    split_punctuation: bool
    framed: bool  # a newline before and after each text marks where it begins and ends
    spelling: bool = False  # a word is the ids of its affix features, the whole word first
    spaced: bool = False  # a word holds the space before it, so that joining words restores the text
    by_row: bool = False  # each row is one token
    vocabulary: Vocabulary = Vocabulary(entries=[])

    @classmethod
    def fit(cls, rows: Rows, schema: Schema, recipe: Recipe) -> Self:
        [column], adapter, tokens = schema.inputs, recipe.adapter, recipe.data.tokens
        assert tokens
        if adapter.spelling and tokens != "words":
            raise UserError("only words have a spelling. Remove this key.", key="adapter.spelling")
        encoder = cls(
            column=column,
            tokens=tokens,
            lowercase=adapter.lowercase,
            split_punctuation=adapter.split_punctuation,
            framed=schema.layout == "lines",
            spelling=adapter.spelling,
            by_row=bool(schema.tokens),
        )
        return encoder.with_vocabulary(rows, adapter.max_vocabulary, adapter.min_count)

    def with_vocabulary(self, rows: Rows, max_size: int, min_count: int) -> Self:
        split = self._split(self._frame(rows.frame[self.column].filter(rows.part == TRAIN)))
        seen, examples = _flatten(split), None
        if min_count > 1:
            row_examples = rows.sequence[rows.part == TRAIN].astype(np.int32)
            examples = np.tile(np.repeat(row_examples, split.list.len()), PIECES if self.spelling else 1)
        entries = affix_features(seen) if self.spelling else seen
        vocabulary = Vocabulary.fit(entries, max_size, min_count, examples)
        if not vocabulary.entries:
            problem = f"the training text has no {self.tokens} to learn from."
            if len(seen):
                problem += " None recurs in other examples. Add data, or set adapter.min_count to 1."
            raise UserError(problem, rows.source, column=None if self.column == "text" else self.column)
        return self.model_copy(update={"vocabulary": vocabulary})

    @property
    def spec(self) -> InputSpec:
        return InputSpec(self.vocabulary.size, (PIECES,) if self.spelling else ())

    @property
    def boundary(self) -> int:
        """The newline's id. It opens and closes a framed text."""
        return self.vocabulary.entries.index(NEWLINE) + 1

    def describe(self) -> str:
        spelled = " and their spelling" if self.spelling else ""
        return f"{self.tokens}{spelled}, {len(self.vocabulary.entries):,} in the vocabulary"

    def encode(self, rows: Rows) -> Spans:
        """Returns each row's text or, where a row is one token, its sequence up to and including it."""
        texts = self.encode_column(rows.frame[self.column], rows.source, training_examples(rows))
        return rows.histories(texts.values) if self.by_row else texts

    def export_fields(self) -> Fields:
        split = self.tokens == "words" and not self.by_row
        return {
            **self.model_dump(include={"column", "tokens", "lowercase", "framed", "spelling", "by_row"}),
            "pattern": self._word_pattern if split else None,
            "vocabulary": self.token_names,
        }

    def feature_groups(self, values: Array) -> list[FeatureGroup]:
        return [FeatureGroup(self.column, slice(None), np.array(UNKNOWN))]

    def example_cells(self, schema: Schema) -> dict[str, Any]:
        common = [entry.strip() for entry in self.vocabulary.entries if len(entry.split()) == 1]
        between = " " if self.tokens == "words" else ""
        return {self.column: between.join(common[: 1 if schema.tokens else EXAMPLE_STEPS])}

    @property
    def step_kind(self) -> Tokens:
        return self.tokens

    @property
    def token_names(self) -> list[str | None]:
        return [None, *self.vocabulary.entries]

    def tokens_in(self, rows: Rows) -> pl.Series:
        return _flatten(self._split(self._frame(rows.frame[self.column])))

    def encode_column(self, texts: pl.Series, source: str, examples: Array | None = None) -> Spans:
        return self.encode_texts(self._frame(texts), source, examples)

    def encode_texts(self, texts: pl.Series, source: str, examples: Array | None = None) -> Spans:
        """In training, `examples` numbers each text's example, so that a note quotes no private token."""
        split = self._split(texts)
        lengths = split.list.len().to_numpy().astype(np.int64)
        tokens = _flatten(split)
        if self.spelling:
            ids = self.vocabulary.encode(affix_features(tokens)).reshape(PIECES, -1).T.copy()
        else:
            ids = self.vocabulary.encode(tokens)
        is_unknown = (ids[:, 0] if self.spelling else ids) == UNKNOWN
        if len(unknown := tokens.filter(is_unknown)):
            owners = None if examples is None else np.repeat(examples, lengths)[is_unknown]
            shown = unknown if owners is None else _recurring(unknown, owners)
            shown = shown.unique(maintain_order=True).head(3)
            shown = shown.str.strip_chars() if self.spaced else shown
            how = "by spelling alone" if self.spelling else "as unknown"
            such_as = f", such as {listed(shown)}" if len(shown) else ""
            note(
                f"read {counted(len(unknown), self.tokens[:-1])} of {len(tokens):,} {how}, "
                f"being rare or unseen in training{such_as}.",
                source,
                "unknown tokens",
            )
        return Spans.packed(ids, lengths)

    def decode(self, ids: list[int]) -> str:
        """Joins tokens that hold their own spaces into text."""
        return "".join(self.vocabulary.entries[number - 1] for number in ids if number != UNKNOWN).strip()

    def extend(self, text: str, ids: list[int]) -> str:
        """Appends these tokens to the text."""
        pieces = [text] if text else []
        for token in ("�" if number == UNKNOWN else self.vocabulary.entries[number - 1] for number in ids):
            spaced = self.tokens == "words" and pieces and not pieces[-1][-1].isspace() and token != NEWLINE
            pieces.append(" " + token if spaced else token)
        return "".join(pieces)

    def _frame(self, texts: pl.Series) -> pl.Series:
        if self.spaced:
            texts = texts.str.strip_chars().str.replace_all(COLLAPSED, " ")
            texts = " " + texts if self.tokens == "words" else texts
        return NEWLINE + texts + NEWLINE if self.framed else texts

    def _split(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.normalize("NFC")  # é is one token, however it was typed
        if self.lowercase:
            texts = texts.str.to_lowercase()
        if self.by_row:
            return texts.str.strip_chars().reshape((-1, 1)).arr.to_list()
        if self.tokens == "characters":
            return texts.str.split("")
        return texts.str.extract_all(self._word_pattern)

    @property
    def _word_pattern(self) -> str:
        if self.spaced:
            return WORDS_WITH_SPACES
        return WORDS_AND_MARKS if self.split_punctuation else BETWEEN_SPACES


def training_examples(rows: Rows) -> Array | None:
    """Returns each row's example number during training, whose notes the run stores, and else None."""
    return rows.sequence.astype(np.int32) if (rows.part == TRAIN).any() else None


def _recurring(tokens: pl.Series, examples: Array) -> pl.Series:
    """Returns the tokens that more than one example holds."""
    occurrences = pl.DataFrame({"token": tokens, "example": examples})
    return occurrences.filter(pl.col("example").n_unique().over("token") > 1)["token"]


def _flatten(split: pl.Series) -> pl.Series:
    return split.explode(empty_as_null=False)
