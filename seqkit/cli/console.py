"""Results on standard output, and all else on standard error."""

import json
import math
import shutil
import signal
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from seqkit.errors import counted
from seqkit.formats.display import as_text, iso_times
from seqkit.formats.writers import as_prose, to_csv, write
from seqkit.tasks.evaluation import Result
from seqkit.workflows.scoring import figure, verdict

MAX_ROWS_SHOWN = 100  # on a terminal
MAX_LABELS_SHOWN = 12
CONTROLS = {code: "�" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def heed_ctrl_c() -> None:
    """Polars's own handler resumes a read that waits for standard input, so that Ctrl-C would do nothing."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


def harmless(text: str) -> str:
    """Users' text must not drive the terminal."""
    return text.translate(CONTROLS)


def say(message: str) -> None:
    if sys.stderr.isatty():  # left to itself, a terminal breaks lines in the middle of a number
        width = shutil.get_terminal_size().columns
        message = textwrap.fill(message, width, break_long_words=False, break_on_hyphens=False)
    print(harmless(message), file=sys.stderr, flush=True)


def warnings(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def advice(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        say(f"Advice: {sentence}")


def as_json(content: Any) -> None:
    print(json.dumps(content, ensure_ascii=False))


def as_records(frame: pl.DataFrame) -> Any:
    return json.loads(iso_times(frame).write_json())


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool], title: str = ""
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=box.SIMPLE_HEAD)
    for name, right in zip(header, numeric, strict=True):
        drawn.add_column(Text(harmless(name)), justify="right" if right else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(harmless(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    if title:
        console.print(Text(harmless(title), style="bold"))
    console.print(drawn)


def scores(result: Result, in_json: bool) -> None:
    warnings(result["warnings"])
    baseline = result["baseline"]
    rows = [(name, value, baseline["metrics"][name]) for name, value in result["metrics"].items()]
    if in_json:
        as_json(result)
    elif sys.stdout.isatty():
        where = "" if result["split"] == "file" else result["split"] + " "
        shown = [(name, figure(ours), figure(theirs)) for name, ours, theirs in rows]
        title = f"Scores on {counted(result['examples'], where + 'example')}"
        table(["", "network", baseline["name"]], shown, [False, True, True], title)
        _details(result)
    else:
        header = {"metric": pl.String, "network": pl.Float64, "baseline": pl.Float64}
        print(to_csv(pl.DataFrame(rows, header, orient="row")), end="", flush=True)
    say(verdict(result))
    if result.get("before_last_fit"):
        say("These scores are of the model before its last fit, which then learned from these rows too.")


def _details(result: Result) -> None:
    if result.get("naive_mae") is not None:
        print(f"Repeating the last value has an MAE of {figure(result['naive_mae'])}.")
    by_label = result.get("by_label", {})
    if len(by_label) > MAX_LABELS_SHOWN:
        say(f"For the precision and recall of each of the {len(by_label):,} labels, use --json.")
    elif by_label:
        rows = [
            (label, figure(one["precision"]), figure(one["recall"]), f"{one['examples']:,}")
            for label, one in by_label.items()
        ]
        table(["label", "precision", "recall", "examples"], rows, [False, True, True, True], "By label")
        labels, counts = result["confusion"]["labels"], result["confusion"]["counts"]
        matrix = [[label, *(f"{n:,}" for n in row)] for label, row in zip(labels, counts, strict=True)]
        title = "Confusion matrix: true labels down, predictions across"
        table(["", *labels], matrix, [False] + [True] * len(labels), title)


def answers(frame: pl.DataFrame, output: Path | None, prose: bool = False) -> None:
    if output:
        write(frame, output)
        say(f"Wrote {counted(frame.height, 'answer')} to {output}")
    elif prose:
        text = as_prose(frame)
        print(harmless(text) if sys.stdout.isatty() else text, end="")
    elif sys.stdout.isatty():
        shown = frame.head(MAX_ROWS_SHOWN)
        shown = as_text(
            shown.with_columns(_aligned(column) for column in shown if column.dtype == pl.Float32)
        )
        table(frame.columns, shown.iter_rows(), [dtype.is_numeric() for dtype in frame.dtypes])
        if frame.height > MAX_ROWS_SHOWN:
            say(f"The first {MAX_ROWS_SHOWN} of {frame.height:,} rows. For all, use -o FILE or a pipe.")
    else:
        print(to_csv(frame), end="")


def _aligned(column: pl.Series) -> pl.Series:
    """One number of decimals for the whole column, which gives its largest value four or five digits."""
    largest = max((abs(value) for value in column.drop_nulls() if math.isfinite(value)), default=0)
    power = math.floor(math.log10(largest)) if largest else 0
    decimals = max(4 - power, 0) if power >= 0 else min(3 - power, 12)
    return pl.Series(column.name, ["" if value is None else f"{value:,.{decimals}f}" for value in column])
