"""The page that `seqkit check` shows."""

from typing import Any

from seqkit.cli.console import table


def show_understood(understood: dict[str, Any]) -> None:
    recipe = understood["recipe"]
    columns = [(column["name"], column["role"], column["type"]) for column in understood["columns"]]
    title = f"{understood['task']}, in the {recipe['data']['layout']} layout: {understood['input']}"
    table(["column", "role", "type"], columns, [False] * 3, title)

    splits = [(name, f"{part['examples']:,}", _steps(part)) for name, part in understood["splits"].items()]
    table(["part", "examples", "steps"], splits, [False, True, True], f"Split: {recipe['data']['split']}")

    layers = [
        (
            layer["layer"],
            " × ".join(map(str, layer["shape"])),
            f"{layer['parameters']:,}",
            _cudnn(layer),
            layer.get("path", ""),
        )
        for layer in understood["layers"]
    ]
    networks = recipe.get("head", {}).get("ensemble", 1)
    averaged = f" in {networks} such networks, whose outputs are averaged" if networks > 1 else ""
    title = f"{understood['parameters']:,} parameters{averaged}, training on the {understood['device']}"
    table(
        ["layer", "output", "parameters", "cuDNN on a GPU", "runs here on"],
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
        (f"{section}.{key}", _value(value))
        for section, keys in shown.items()
        for key, value in recipe.get(section, {}).items()
        if keys is None or key in keys
    ]
    table(["key", "value"], settings, [False, False], "Settings")


def _steps(part: dict[str, Any]) -> str:
    lengths = dict.fromkeys(f"{part[end]:,}" for end in ("shortest", "longest") if part[end] is not None)
    return " to ".join(lengths)


def _cudnn(layer: dict[str, Any]) -> str:
    if "cudnn" not in layer:
        return ""
    return "yes" if layer["cudnn"] else f"no: {layer['why_not_cudnn']}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return (
        {None: "null", True: "true", False: "false"}[value]
        if value is None or isinstance(value, bool)
        else str(value)
    )
