"""Prints the results of `check`, `cross-validate`, `compare` and `explain` as tables."""

import json
import sys
from typing import Any

import polars as pl

from seqkit.cli.console import print_table
from seqkit.formats.writers import to_csv
from seqkit.workflows.scoring import figure

DATA_KEYS_SHOWN = ("window", "horizon", "tokens", "target_tokens")
MAX_IMPORTANCES = {"input": 30, "reason": 10, "word": 20, "step": 10, "token": 100}  # on a terminal
BAR_WIDTH = 30  # characters


def print_check(summary: dict[str, Any]) -> None:
    recipe = summary["recipe"]
    columns = [(column["name"], column["role"], column["type"]) for column in summary["columns"]]
    title = f"{summary['task']}, in the {recipe['data']['layout']} layout: {summary['input']}"
    print_table(["column", "role", "type"], columns, "lll", title)

    splits = [_split_row(name, split) for name, split in summary["splits"].items()]
    print_table(["split", "examples", "steps"], splits, "lrr", f"Split: {recipe['data']['split']}")

    title = (
        f"{summary['parameters']:,} parameters{summary['composition']}, training on the {summary['device']}"
    )
    header = ["layer", "output", "parameters", "cuDNN on a GPU", "runs here on"]
    print_table(header, map(_layer_row, summary["layers"]), "lrrll", title)

    settings = [
        (f"{section}.{key}", _format_setting(value))
        for section in ("data", "adapter", "head", "train")
        for key, value in recipe.get(section, {}).items()
        if section != "data" or key in DATA_KEYS_SHOWN
    ]
    print_table(["key", "value"], settings, "ll", "Settings")


def _split_row(name: str, split: dict[str, Any]) -> list[str]:
    lengths = dict.fromkeys(f"{split[end]:,}" for end in ("shortest", "longest") if split[end] is not None)
    return [name, f"{split['examples']:,}", " to ".join(lengths)]


def _layer_row(layer: dict[str, Any]) -> list[str]:
    shape, cudnn = " × ".join(map(str, layer["shape"])), ""
    if "cudnn" in layer:
        cudnn = "yes" if layer["cudnn"] else f"no: {layer['why_not_cudnn']}"
    return [layer["layer"], shape, f"{layer['parameters']:,}", cudnn, layer.get("path", "")]


def _format_setting(value: Any) -> str:
    return f"[{', '.join(value)}]" if isinstance(value, list) else _format_json(value)


def _format_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def print_folds(result: dict[str, Any]) -> None:
    metric = result["metric"]
    rows = [
        [str(fold["fold"]), f"{fold['examples']:,}"]
        + [figure(scores["metrics"].get(metric)) for scores in (fold, fold["baseline"])]
        for fold in result["folds"]
    ]
    print_table(["fold", "examples", "network", "baseline"], rows, "rrrr", f"Each fold's {metric}")


def print_comparison(comparison: dict[str, Any]) -> None:
    metrics = list(dict.fromkeys(name for entry in comparison["runs"] for name in entry["metrics"]))
    rows = [_comparison_row(entry, metrics) for entry in comparison["runs"]]
    if sys.stdout.isatty():  # one column per run, since there are more keys than runs
        titles = {name: name for name in list(rows[0])[1:]} | {"beats_baseline": "beats baseline"}
        lines = [[title, *(_format_cell(row[name]) for row in rows)] for name, title in titles.items()]
        print_table(["", *(row["run"] for row in rows)], lines, "l" + "r" * len(rows))
    else:
        print(to_csv(pl.DataFrame(rows, infer_schema_length=None)), end="")


def _comparison_row(entry: dict[str, Any], metrics: list[str]) -> dict[str, Any]:
    return {
        "run": entry["run"],
        **{name: entry["metrics"].get(name) for name in metrics},
        **{name: entry[name] for name in ("beats_baseline", "parameters", "bytes", "epochs", "seconds")},
        **{key: _format_json(value) for key, value in entry["keys"].items()},
    }


def _format_cell(value: str | float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else figure(value)


def print_importances(result: dict[str, Any]) -> None:
    by_kind = _importances(result)
    if not sys.stdout.isatty():
        rows = [(kind, name, share) for kind, shares in by_kind.items() for name, share in shares]
        print(to_csv(pl.DataFrame(rows, ["kind", "name", "share"], orient="row")), end="")
        return
    for kind, shares in by_kind.items():
        if len(shares) > (1 if kind == "input" else 0):
            _print_bars(kind, shares)


def _importances(result: dict[str, Any]) -> dict[str, list[tuple[str, float]]]:
    """Returns (name, share) pairs by kind. Steps count up to 0, the newest; a single text's are tokens."""
    inputs, steps = list(result["inputs"].items()), result["steps"]
    if "tokens" in result:
        return {"input": inputs, "token": list(zip(result["tokens"], steps, strict=True))}
    numbered = [(str(step), share) for step, share in enumerate(steps, 1 - len(steps))]
    reasons, words = (list(result.get(kind, {}).items()) for kind in ("reasons", "words"))
    return {"input": inputs, "reason": reasons, "word": words, "step": numbered}


def _print_bars(kind: str, shares: list[tuple[str, float]]) -> None:
    limit = MAX_IMPORTANCES[kind]
    top = sorted(range(len(shares)), key=lambda index: -shares[index][1])[:limit]
    largest = shares[top[0]][1] or 1
    rows = [
        (name.replace("\n", "↵"), f"{share:.1%}", "█" * round(BAR_WIDTH * share / largest))
        for name, share in (shares[index] for index in sorted(top))
    ]
    title = f"The {limit} largest of {len(shares):,}" if len(shares) > limit else ""
    print_table(["step (0 is the newest)" if kind == "step" else kind, "share", ""], rows, "lrl", title)
