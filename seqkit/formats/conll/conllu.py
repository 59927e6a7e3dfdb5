"""CoNLL-U, the format of Universal Dependencies: ten columns for each word."""

import re

import polars as pl

from seqkit.errors import counted, quoted
from seqkit.formats.file import File
from seqkit.formats.table import SEQUENCE, TOKEN, ReadOptions, Table

WIDTH = 10
PLACES = {TOKEN: 1, "lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
NO_WORD = re.compile(r"\d+[-.]\d+")  # a contraction, whose words follow it, or an empty node


def read(file: File, options: ReadOptions) -> Table:
    sentences: list[int] = []
    lines: list[int] = []
    words: list[list[str]] = []
    sentence, opening = 0, True
    for line, text in enumerate(file.lines(), 1):
        if not text.strip():
            opening = True
        elif not text.startswith("#"):
            cells = text.rstrip().split("\t")
            if len(cells) != WIDTH:
                problem = f"found {counted(len(cells), 'column')}, but CoNLL-U has {WIDTH}, between tabs."
                raise file.error(f"{problem} For a token and its tag alone, name the file .conll.", line)
            if cells[0].isdecimal():
                sentence, opening = sentence + (opening or cells[0] == "1"), False
                sentences.append(sentence)
                lines.append(line)
                words.append(cells)
            elif not NO_WORD.fullmatch(cells[0]):
                raise file.error(f"expected the word's number, found {quoted(cells[0])}. Correct it.", line)
    if not words:
        raise file.error("there are no words, only comments.")
    columns = {name: [cells[place] for cells in words] for name, place in PLACES.items()}
    frame = pl.DataFrame({SEQUENCE: sentences, **columns})
    frame = frame.with_columns(pl.col("upos", "xpos", "deprel").replace("_", None))
    return Table(frame, file.name, "upos", line_of=lines.__getitem__, numbering=SEQUENCE)
