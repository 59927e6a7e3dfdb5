"""Parses the options of `predict` from a query string."""

from collections.abc import Iterable
from typing import Any, get_args, get_type_hints

from seqkit.errors import UserError, quoted, suggestion
from seqkit.tasks.options import PredictOptions

TYPES: dict[str, type] = {name: get_args(hint)[0] for name, hint in get_type_hints(PredictOptions).items()}
TYPES["text"] = str


def parse(query: Iterable[tuple[str, str]]) -> tuple[str | None, PredictOptions]:
    """Returns the text and the other options."""
    values: dict[str, Any] = {}
    for key, value in query:
        name = "text" if key == "prompt" else key.replace("-", "_")
        if name not in TYPES:
            raise UserError(f"there is no option {quoted(key)}. {suggestion(name, TYPES)}")
        if name in values:
            raise UserError(f"the option {name} is given twice. Keep one.")
        try:
            values[name] = TYPES[name](value)
        except ValueError:
            expected = "a whole number" if TYPES[name] is int else "a number"
            raise UserError(f"the option {name} is {quoted(value)}, but must be {expected}.") from None
    return values.pop("text", None), PredictOptions(**values)
