"""The tables that `seqkit check` prints."""

from typing import Any

from seqkit.cli.console import print_table


def show_check(summary: dict[str, Any]) -> None:
    recipe = summary["recipe"]
    columns = [(column["name"], column["role"], column["type"]) for column in summary["columns"]]
    title = f"{summary['task']}, in the {recipe['data']['layout']} layout: {summary['input']}"
    print_table(["column", "role", "type"], columns, [False] * 3, title)

    splits = [
        (name, f"{split['examples']:,}", _format_lengths(split)) for name, split in summary["splits"].items()
    ]
    print_table(
        ["split", "examples", "steps"], splits, [False, True, True], f"Split: {recipe['data']['split']}"
    )

    layers = [
        (
            layer["layer"],
            " × ".join(map(str, layer["shape"])),
            f"{layer['parameters']:,}",
            _format_cudnn(layer),
            layer.get("path", ""),
        )
        for layer in summary["layers"]
    ]
    networks = recipe.get("head", {}).get("ensemble", 1)
    ensemble = (
        f" in an ensemble of {networks} such networks, whose outputs are averaged" if networks > 1 else ""
    )
    title = f"{summary['parameters']:,} parameters{ensemble}, training on the {summary['device']}"
    print_table(
        ["layer", "output", "parameters", "cuDNN on a GPU", "runs here with"],
        layers,
        [False, True, True, False, False],
        title,
    )

    shown = {
        "data": ("window", "horizon", "tokens", "target_tokens"),
        "adapter": None,
        "head": None,
        "train": None,
    }
    settings = [
        (f"{section}.{key}", _format_value(value))
        for section, keys in shown.items()
        for key, value in recipe.get(section, {}).items()
        if keys is None or key in keys
    ]
    print_table(["key", "value"], settings, [False, False], "Settings")


def _format_lengths(split: dict[str, Any]) -> str:
    lengths = dict.fromkeys(f"{split[end]:,}" for end in ("shortest", "longest") if split[end] is not None)
    return " to ".join(lengths)


def _format_cudnn(layer: dict[str, Any]) -> str:
    if "cudnn" not in layer:
        return ""
    return "yes" if layer["cudnn"] else f"no: {layer['why_not_cudnn']}"


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return (
        {None: "null", True: "true", False: "false"}[value]
        if value is None or isinstance(value, bool)
        else str(value)
    )
