"""The `compare` command."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, or recipes to use their newest runs.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Compare runs: scores, cost, recipe differences, and whether the gaps are significant."""
    import polars as pl

    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.compare import compare_runs, verdicts

    comparison = compare_runs([RunFolder.open(run) for run in runs])
    entries = comparison["runs"]
    metrics = list(dict.fromkeys(name for entry in entries for name in entry["metrics"]))
    rows = [_comparison_row(entry, metrics) for entry in entries]
    if as_json:
        console.print_json(comparison)
    elif sys.stdout.isatty():  # one column per run, since there are more keys than runs
        titles = {name: name for name in list(rows[0])[1:]} | {"beats_baseline": "beats baseline"}
        lines = [[title, *(_format_cell(row[name]) for row in rows)] for name, title in titles.items()]
        console.print_table(["", *(row["run"] for row in rows)], lines, [False] + [True] * len(rows))
    else:
        console.write_predictions(pl.DataFrame(rows, infer_schema_length=None), None)
    console.print_notes(comparison["warnings"])
    for sentence in verdicts(comparison):
        console.say(sentence)


def _comparison_row(entry: dict[str, Any], metrics: list[str]) -> dict[str, Any]:
    return {
        "run": entry["run"],
        **{name: entry["metrics"].get(name) for name in metrics},
        **{name: entry[name] for name in ("beats_baseline", "parameters", "bytes", "epochs", "seconds")},
        **{
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in entry["keys"].items()
        },
    }


def _format_cell(value: str | float | None) -> str:
    from seqkit.workflows.scoring import figure

    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else figure(value)
