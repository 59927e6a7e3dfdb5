"""Formats a recipe as YAML with a comment on each key."""

import re
from collections.abc import Mapping

import yaml

from seqkit.recipe.document import NULLS

Entry = tuple[str | int | list[str], str]  # a value, and the comment beside it

MAX_ALIGNED_WIDTH = 44


def commented_recipe(task: Entry, data: Mapping[str, Entry]) -> str:
    lines = [_line("task", task), ("data:", ""), *(_line(f"  {key}", data[key]) for key in data)]
    width = max(len(code) for code, _ in lines if len(code) <= MAX_ALIGNED_WIDTH)
    return "".join(f"{code:{width}}  # {comment}\n" if comment else f"{code}\n" for code, comment in lines)


def _line(key: str, entry: Entry) -> tuple[str, str]:
    value, comment = entry
    return f"{key}: {as_yaml(value)}", "".join(letter if letter.isprintable() else " " for letter in comment)


def as_yaml(value: str | int | list[str]) -> str:
    return f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(value: str | int) -> str:
    if isinstance(value, int):
        return str(value)
    if re.fullmatch(r"[\w./][\w./-]*", value) and value not in NULLS and _is_text(value):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _is_text(plain: str) -> bool:
    """Returns whether the text needs no quotes. Other YAML tools read `no` and `2019` as non-strings."""
    return plain[0] not in "0123456789" and isinstance(yaml.safe_load(f"[{plain}]")[0], str)
