"""The .ts format of sktime and aeon: tags, then an example to a line, with colons between channels."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seqkit.errors import counted, quoted, suggestion
from seqkit.formats.arrays.conversion import sequence_column
from seqkit.formats.file import File
from seqkit.formats.table import ReadOptions, Table


def read(file: File, options: ReadOptions) -> Table:
    stripped = enumerate((text.strip() for text in io.StringIO(file.text(), newline=None)), 1)
    content = ((line, text) for line, text in stripped if text and not text.startswith(("#", "%")))
    tags = _parse_tags(file, content)
    rows = list(content)
    if not rows:
        raise file.error("there are no examples after @data. Add one on each line.")
    lines = [line for line, _ in rows]

    labelled = _is_true(tags, "classlabel") or _is_true(tags, "targetlabel")
    sequences: list[NDArray[np.float64]] = []
    labels = []
    for line, text in rows:
        channels = text.split(":")
        if labelled:
            if len(channels) == 1:
                raise file.error("this example has no label. Add it at the end, after a colon.", line)
            labels.append(_parse_label(file, line, channels.pop().strip(), tags))
        if sequences and len(channels) != sequences[0].shape[1]:
            raise file.error(
                f"this example has {counted(len(channels), 'channel')}, but the first has "
                f"{sequences[0].shape[1]}. Check the colons between the channels and before the label.",
                line,
            )
        sequences.append(_parse_sequence(file, line, channels))

    frame = sequence_column(sequences).to_frame()
    if labelled:
        dtype = pl.String if _is_true(tags, "classlabel") else pl.Float64
        frame = frame.with_columns(pl.Series("y", labels, dtype))
    return Table(frame, file.name, label="y" if labelled else None, line_of=lines.__getitem__)


def _parse_tags(file: File, content: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
    """Consumes the lines up to and including @data, and returns the words after each tag."""
    tags: dict[str, list[str]] = {}
    for line, text in content:
        if not text.startswith("@"):
            raise file.error(f"found {quoted(text, 30)} before @data. Put @data above the examples.", line)
        tag, *words = text.split()
        if tag.lower() == "@data":
            return tags
        tags[tag[1:].lower()] = words
        if _is_true(tags, "timestamps"):
            raise file.error(
                "a .ts file with time stamps cannot be read. Save it without them, "
                "or as a CSV file with a row per step and columns for the id and the time.",
                line,
            )
    raise file.error("there is no @data line. Put it after the tags, above the examples.")


def _is_true(tags: dict[str, list[str]], tag: str) -> bool:
    return [word.lower() for word in tags.get(tag, [])[:1]] == ["true"]


def _parse_label(file: File, line: int, text: str, tags: dict[str, list[str]]) -> str | float | None:
    if text in ("", "?"):
        return None
    if not _is_true(tags, "classlabel"):
        number = _parse_number(file, line, text)
        return None if np.isnan(number) else number
    classes = tags["classlabel"][1:]
    if classes and text not in classes and text.lower() not in map(str.lower, classes):
        problem = f"the label {quoted(text)} is not listed after @classLabel. {suggestion(text, classes)}"
        raise file.error(problem, line)
    return text


def _parse_sequence(file: File, line: int, channels: list[str]) -> NDArray[np.float64]:
    """Returns one example as (steps, channels)."""
    lengths = {channel.count(",") + 1 if channel.strip() else 0 for channel in channels}
    if len(lengths) > 1:
        raise file.error(
            f"this example's channels have from {min(lengths):,} to {max(lengths):,} steps. "
            'Make them equally long, with "?" for each missing value.',
            line,
        )
    if lengths == {0}:
        return np.empty((0, len(channels)), np.float64)
    filled = [channel.replace("?", "nan") for channel in channels]
    try:
        return np.loadtxt(filled, np.float64, comments=None, delimiter=",", ndmin=2).T
    except ValueError:  # again, a value at a time, to name the one at fault
        values = [[_parse_number(file, line, text) for text in channel.split(",")] for channel in channels]
        return np.array(values, np.float64).T


def _parse_number(file: File, line: int, text: str) -> float:
    try:
        return float("nan" if text.strip() == "?" else text)
    except ValueError:
        problem = f'{quoted(text.strip())} is not a number. Correct it, or write "?" to mark it as missing.'
        raise file.error(problem, line) from None
