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


def accepted(key: str) -> list[Any]:
    """The types (`int`, `list`, `NoneType`) and the literal words that a key takes."""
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


def namesakes(name: str) -> list[str]:
    """The keys with this name, in any section."""
    return [key for key in FIELDS if key.rpartition(".")[2] == name and key not in SECTIONS]


def unknown_key(key: str) -> str:
    """Says which key was probably meant, or where this one belongs."""
    section, _, name = key.rpartition(".")
    problem = f"unknown key {quoted(key)}."
    if section and section not in SECTIONS:
        return f"{problem} {suggestion(key, FIELDS)}"
    if name in SECTIONS and not namesakes(name):
        return f"{problem} It belongs at the top level, with no indent."
    if homes := namesakes(name):
        return f"{problem} It belongs {' or '.join(map(_home, homes))}."
    everywhere = [key.rpartition(".")[2] for key in FIELDS]
    for nearest in get_close_matches(name.lower(), everywhere, n=1, cutoff=0.75):
        if nearest not in names_in(section) and namesakes(nearest):
            return f"{problem} Did you mean {quoted(nearest)}, {_home(namesakes(nearest)[0])}?"
    return f"{problem} {suggestion(name, names_in(section))}"


def _home(key: str) -> str:
    section = key.rpartition(".")[0]
    return f"under {quoted(section)} ({key})" if section else "at the top level, with no indent"
