"""The models of `keys.py`, seen as dotted keys and the types that each accepts."""

from collections.abc import Iterator
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from seqkit.errors import quoted, suggestion
from seqkit.recipe.keys import Recipe


def _model(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        yield prefix + name, field
        if section := _model(field):
            yield from _fields(section, f"{prefix}{name}.")


FIELDS = dict(_fields(Recipe))
SECTIONS = [key for key, field in FIELDS.items() if _model(field)]


def accepted_types(key: str) -> list[Any]:
    """Returns the types (`int`, `list`, `NoneType`) and the literal words that a key takes."""
    return _alternatives(FIELDS[key].annotation)


def _alternatives(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _alternatives(arguments[0])
    if origin in (Union, UnionType, Literal):
        return [kind for argument in arguments for kind in _alternatives(argument)]
    return [origin or annotation]


def names_in(section: str) -> list[str]:
    return [name for parent, _, name in (key.rpartition(".") for key in FIELDS) if parent == section]


def keys_named(name: str) -> list[str]:
    """Returns the keys with this name, in any section."""
    return [key for key in FIELDS if key.rpartition(".")[2] == name and key not in SECTIONS]


def unknown_key_message(key: str) -> str:
    """Says which key was probably meant, or where this one belongs."""
    section, _, name = key.rpartition(".")
    problem = f"unknown key {quoted(key)}."
    if section and section not in SECTIONS:
        return f"{problem} {suggestion(key, FIELDS)}"
    if name in SECTIONS and not keys_named(name):
        return f"{problem} It belongs at the top level, with no indent."
    if matches := keys_named(name):
        return f"{problem} It belongs {' or '.join(map(_describe_location, matches))}."
    all_names = [key.rpartition(".")[2] for key in FIELDS]
    for nearest in get_close_matches(name.lower(), all_names, n=1, cutoff=0.75):
        if nearest not in names_in(section) and keys_named(nearest):
            return f"{problem} Did you mean {quoted(nearest)}, {_describe_location(keys_named(nearest)[0])}?"
    return f"{problem} {suggestion(name, names_in(section))}"


def _describe_location(key: str) -> str:
    section = key.rpartition(".")[0]
    return f"under {quoted(section)} ({key})" if section else "at the top level, with no indent"
