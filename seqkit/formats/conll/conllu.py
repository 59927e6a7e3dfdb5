"""CoNLL-U, the format of Universal Dependencies: ten columns for each word."""

import re

import polars as pl

from seqkit.errors import counted, quoted
from seqkit.formats.file import File
from seqkit.formats.table import SEQUENCE, TOKEN, ReadOptions, Table

WIDTH = 10
COLUMNS = {TOKEN: 1, "lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
NON_WORD_ID = re.compile(r"\d+[-.]\d+")  # a contraction, whose words follow it, or an empty node


def read(file: File, options: ReadOptions) -> Table:
    sentences: list[int] = []
    words: dict[int, list[str]] = {}  # by line
    sentence, at_start = 0, True
    for line, text in enumerate(file.lines(), 1):
        if not text.strip():
            at_start = True
        elif not text.startswith("#"):
            cells = text.rstrip().split("\t")
            if len(cells) != WIDTH:
                problem = f"found {counted(len(cells), 'column')}, but CoNLL-U has {WIDTH}, between tabs."
                raise file.error(f"{problem} For a token and its tag alone, name the file .conll.", line)
            if cells[0].isdecimal():
                sentence, at_start = sentence + (at_start or cells[0] == "1"), False
                sentences.append(sentence)
                words[line] = cells
            elif not NON_WORD_ID.fullmatch(cells[0]):
                raise file.error(f"expected the word's number, found {quoted(cells[0])}. Correct it.", line)
    if not words:
        raise file.error("there are no words, only comments.")
    columns = {name: [cells[index] for cells in words.values()] for name, index in COLUMNS.items()}
    frame = pl.DataFrame({SEQUENCE: sentences, **columns})
    frame = frame.with_columns(pl.col("upos", "xpos", "deprel").replace("_", None))
    return Table(frame, file.name, "upos", line_of=list(words).__getitem__, numbering=SEQUENCE)
