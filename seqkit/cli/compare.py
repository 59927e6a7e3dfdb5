"""The `compare` command."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, or recipes for their newest runs.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show runs side by side: scores, cost, the keys that differ, and whether the gaps are real."""
    import polars as pl

    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.compare import compare_runs, verdicts

    compared = compare_runs([RunFolder.open(run) for run in runs])
    entries = compared["runs"]
    metrics = list(dict.fromkeys(name for entry in entries for name in entry["metrics"]))
    rows = [_row(entry, metrics) for entry in entries]
    if as_json:
        console.as_json(compared)
    elif sys.stdout.isatty():  # a run to a column, since there are more keys than runs
        titles = {name: name for name in list(rows[0])[1:]} | {"beats_baseline": "beats baseline"}
        lines = [[title, *(_cell(row[name]) for row in rows)] for name, title in titles.items()]
        console.table(["", *(row["run"] for row in rows)], lines, [False] + [True] * len(rows))
    else:
        console.answers(pl.DataFrame(rows, infer_schema_length=None), None)
    console.warnings(compared["warnings"])
    for sentence in verdicts(compared):
        console.say(sentence)


def _row(entry: dict[str, Any], metrics: list[str]) -> dict[str, Any]:
    return {
        "run": entry["run"],
        **{name: entry["metrics"].get(name) for name in metrics},
        **{name: entry[name] for name in ("beats_baseline", "parameters", "bytes", "epochs", "seconds")},
        **{
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in entry["keys"].items()
        },
    }


def _cell(value: str | float | None) -> str:
    from seqkit.workflows.scoring import figure

    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else figure(value)
