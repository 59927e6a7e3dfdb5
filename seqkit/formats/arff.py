"""Weka's ARFF: a table or, as in the UCR and UEA archives, a sequence to a row.

SciPy's reader is not used: it refuses string attributes and any label outside ASCII, and names no line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqkit.errors import counted, quoted, suggestion
from seqkit.formats.arrays.conversion import sequence_column
from seqkit.formats.csv.column_types import column_names
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal, relational, string or date
    classes: tuple[str, ...] = ()


def read(file: File, options: ReadOptions) -> Table:
    stripped = enumerate((text.strip() for text in file.lines()), 1)
    content = ((line, text) for line, text in stripped if text and not text.startswith("%"))
    attributes = _parse_attributes(file, content)
    rows = {line: _parse_row(file, line, text, attributes) for line, text in content}
    if not rows:
        raise file.error("there are no rows after @data. Add one on each line.")
    names = column_names((attribute.name for attribute in attributes), file.name)
    line_of = list(rows).__getitem__
    text = pl.DataFrame(list(rows.values()), dict.fromkeys(names, pl.String), orient="row")
    cells = Table(text, file.name, line_of=line_of)

    if width := _sequence_width(attributes):
        if attributes[0].kind == "relational":
            channels = [[_split_cells(text) for text in (row[0] or "").splitlines()] for row in rows.values()]
        else:
            channels = [[row[:width]] for row in rows.values()]
        frame = _parse_sequences(file, dict(zip(rows, channels, strict=True))).to_frame()
        if width == len(attributes):
            return Table(frame, file.name, line_of=line_of)
        labels = _parse_column(cells, names[-1], attributes[-1]).alias("y")
        return Table(frame.with_columns(labels), file.name, label="y", line_of=line_of)

    columns = [
        cells.frame[name] if name in options.as_text else _parse_column(cells, name, attribute)
        for name, attribute in zip(names, attributes, strict=True)
    ]
    label = names[-1] if attributes[-1].kind == "nominal" else None
    return Table(pl.DataFrame(columns), file.name, label=label, line_of=line_of)


def _parse_attributes(file: File, content: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """Consumes the lines up to and including @data, and returns the attributes that they declare."""
    attributes: list[_Attribute] = []
    nested = False  # a relational attribute's own attributes are its steps, which the rows count anyway
    for line, text in content:
        tag = text.split()[0].lower()
        if tag == "@data" and attributes:
            return attributes
        if tag == "@end":
            nested = False
        elif declared := _ATTRIBUTE.fullmatch(text):
            if not nested:
                attributes.append(_parse_attribute(_unquote(declared[1]), declared[2]))
                nested = attributes[-1].kind == "relational"
        elif tag != "@relation":
            raise file.error(f"found {quoted(text, 30)}. Expected @attribute NAME TYPE, then @data.", line)
    raise file.error("there is no @data line. Put it after the attributes, above the rows.")


def _parse_attribute(name: str, declared: str) -> _Attribute:
    if declared.startswith("{"):
        return _Attribute(name, "nominal", tuple(filter(None, _split_cells(declared[1:].rpartition("}")[0]))))
    kind = declared.split()[0].lower()
    return _Attribute(name, "numeric" if kind in _NUMERIC else kind)


def _parse_row(file: File, line: int, text: str, attributes: list[_Attribute]) -> list[str | None]:
    if text.startswith("{"):
        raise file.error("sparse rows cannot be read. Save the file with every value written out.", line)
    cells = _split_cells(text)
    if len(cells) != len(attributes):
        raise file.error(
            f"this row has {counted(len(cells), 'value')}, but {counted(len(attributes), 'attribute')} "
            'are declared. Give a value for each, with "?" for a missing one.',
            line,
        )
    return cells


def _split_cells(text: str) -> list[str | None]:
    cells = map(str.strip, _CELL.findall(text))
    return [None if cell in ("", "?") else _unquote(cell) for cell in cells]


def _unquote(text: str) -> str:
    if text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _sequence_width(attributes: list[_Attribute]) -> int:
    """Returns how many leading attributes form a sequence, with at most a label after; 0 for a table."""
    steps = [each.kind == "numeric" and bool(re.fullmatch(r"(?i)att\d+", each.name)) for each in attributes]
    if attributes[0].kind == "relational" and len(attributes) <= 2:
        return 1
    return sum(steps) if sum(steps) > 1 and all(steps[:-1]) else 0


def _parse_sequences(file: File, rows: dict[int, list[list[str | None]]]) -> pl.Series:
    sequences: list[NDArray[np.float64]] = []
    for line, channels in rows.items():
        try:
            values = np.array(channels, np.float64, ndmin=2).T  # (steps, channels)
        except ValueError:
            problem = 'expected equally many numbers in each channel, with "?" for each missing one.'
            raise file.error(problem, line) from None
        if sequences and values.shape[1] != sequences[0].shape[1]:
            found, first = counted(values.shape[1], "channel"), sequences[0].shape[1]
            raise file.error(f"this example has {found}, but the first has {first}. Make them agree.", line)
        filled = np.flatnonzero(~np.isnan(values).all(axis=1))
        sequences.append(values[: filled.max(initial=-1) + 1])  # short sequences are padded with "?"
    return sequence_column(sequences)


def _parse_column(cells: Table, name: str, attribute: _Attribute) -> pl.Series:
    text = cells.frame[name]
    if attribute.kind == "relational":
        raise cells.error("a relational attribute must come first, with only a label after it.", column=name)
    if attribute.kind == "nominal":
        for row in (~text.is_in(attribute.classes)).arg_true().head(1):
            problem = f"{quoted(text[row])} is not declared. {suggestion(text[row], attribute.classes)}"
            raise cells.error(problem, row, name)
    if attribute.kind != "numeric":
        return text
    numbers = text.cast(pl.Float64, strict=False)
    for row in (numbers.is_null() & text.is_not_null()).arg_true().head(1):
        problem = f'{quoted(text[row])} is not a number. Correct it, or write "?" to mark it as missing.'
        raise cells.error(problem, row, name)
    integers = text.cast(pl.Int64, strict=False)
    return integers if integers.null_count() == text.null_count() else numbers.fill_nan(None)
