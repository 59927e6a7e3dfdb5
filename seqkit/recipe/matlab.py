"""Parses a pasted MATLAB layer array into the chain that builds the same network."""

import re
from collections.abc import Iterator
from typing import Any

from seqkit.errors import UserError, listed, quoted, suggestion
from seqkit.notes import note
from seqkit.recipe.calls import STRING, Call, Fragment, parse_call, unquoted, without_comments
from seqkit.recipe.layers import BiLstm, ClassicRecurrent, Dense, Dropout, Gru, Layer, Lstm
from seqkit.recipe.numerals import number_or_text

Variables = dict[str, str]

_COMMENT = r"%\{[ \t]*\n(?s:.*?)(?:%\}|\Z)|[%#].*|\.\.\..*\n?"
_LAYER_NAME = re.compile(r"(?<=\w)layer\b(?!\s*=)", re.IGNORECASE)

_RECURRENT: dict[str, type[ClassicRecurrent]] = {"lstmLayer": Lstm, "bilstmLayer": BiLstm, "gruLayer": Gru}
_ACTIVATIONS = {"reluLayer": "relu", "tanhLayer": "tanh", "sigmoidLayer": "sigmoid", "geluLayer": "gelu"}
_ENDINGS = ("softmaxLayer", "classificationLayer", "regressionLayer")
_SIZED = ("sequenceInputLayer", *_RECURRENT, "dropoutLayer", "fullyConnectedLayer")
_NAMES = {name.lower(): name for name in (*_SIZED, *_ACTIVATIONS, *_ENDINGS)}

# The values of each option that seqkit can honour. None accepts any: the option leaves the network as it is.
_OPTIONS: dict[str, tuple[str, ...] | None] = {
    "name": None,
    "minlength": None,
    "normalization": ("none", "zscore"),
    "outputmode": ("sequence", "last"),
    "stateactivationfunction": ("tanh", "relu"),
    "gateactivationfunction": ("sigmoid",),
    "resetgatemode": ("after-multiplication",),
}


def is_matlab(text: str) -> bool:
    code = without_comments(text, _COMMENT).text
    return bool(_LAYER_NAME.search(code)) and not re.search("→|->", re.sub(STRING, "", code))


def parse_matlab(text: str) -> list[Layer]:
    """Returns the layers, leaving the input size, the output size and the output mode to the task."""
    layers: list[Layer] = []
    elements = list(_elements(text))
    names = [name for name, _, _ in elements]
    for position, (name, call, variables) in enumerate(elements):
        before, after = names[:position], names[position + 1 :]
        with call.fragment.locating_errors():
            options = _options(name, call, variables)
            _check_place(name, before, after, options)
            if name in _RECURRENT:
                activation = options.get("stateactivationfunction", "tanh")
                layers.append(_RECURRENT[name](_number(name, call, variables), activation))
            elif name == "dropoutLayer":
                layers.append(Dropout(_number(name, call, variables, default=0.5)))
            elif name == "fullyConnectedLayer" and name in after:
                layers.append(Dense(_number(name, call, variables), _ACTIVATIONS.get(after[0], "linear")))
            elif name == "fullyConnectedLayer":
                layers.append(Dense())
    return layers


def _elements(text: str) -> Iterator[tuple[str, Call, Variables]]:
    """Yields each pasted layer, with the variables that were assigned before it."""
    variables: Variables = {}
    closed = False
    for statement in without_comments(text, _COMMENT).split(r"[;,\n]"):
        assignment = re.match(r"(\w+)\s*=", statement.text)
        value = statement.part(assignment.end()) if assignment else statement
        if assignment and not _LAYER_NAME.search(value.text):
            if closed or value.text.startswith("trainingOptions"):
                note(f"MATLAB's {quoted(assignment[1])} is not used: training is set by the `train` keys.")
            variables = {**variables, assignment[1]: variables.get(value.text, value.text)}
            continue
        if closed:
            raise statement.error(f"{quoted(statement.text)} follows the layer array. Paste one array alone.")
        closed = value.text.startswith("[") and value.text.endswith("]")
        for fragment in (value.part(1, -1) if closed else value).split(r"[;,]|\s(?![\s(])"):
            call = _call(fragment)
            yield _NAMES[call.name.lower()], call, variables


def _call(fragment: Fragment) -> Call:
    call = parse_call(fragment)
    if call is None:
        raise fragment.error(
            f"cannot read {quoted(fragment.text)} as a MATLAB layer. Paste the layer array alone."
        )
    if call.name.lower() not in _NAMES:
        # Strip the shared suffix, or every name would be a close match.
        stem = call.name.lower().removesuffix("layer")
        advice = suggestion(stem, [name.removesuffix("Layer") for name in _NAMES.values()])
        advice = re.sub(r'"(\w+)"', r'"\1Layer"', advice)
        raise fragment.error(f"{quoted(call.name)} is not a MATLAB layer that seqkit builds. {advice}")
    return call


def _check_place(name: str, before: list[str], after: list[str], options: dict[str, str]) -> None:
    output_to_come = "fullyConnectedLayer" in [name, *after]
    if name == "sequenceInputLayer" and before:
        raise UserError("sequenceInputLayer must come first.")
    if name in _ENDINGS and set(after) - set(_ENDINGS):
        raise UserError(f"{name} must come at the end.")
    if name not in _ENDINGS and "fullyConnectedLayer" in before and not output_to_come:
        raise UserError(f"{name} cannot follow the last fullyConnectedLayer, which is the output. Remove it.")
    if name in _ACTIVATIONS and before[-1:] != ["fullyConnectedLayer"]:
        raise UserError(f"{name} can only come directly after a fullyConnectedLayer.")
    if options.get("outputmode") == "last" and set(after) & set(_RECURRENT):
        raise UserError('OutputMode "last" leaves no steps for the next recurrent layer. Use "sequence".')


def _options(name: str, call: Call, variables: Variables) -> dict[str, str]:
    pairs = call.values[1:] if _has_size(name, call) else call.values
    if len(pairs) % 2:
        raise UserError(f"{name} expects options as a name and a value, and {quoted(pairs[-1])} has no pair.")
    options = {}
    for written, value in [*zip(pairs[::2], pairs[1::2], strict=True), *call.options]:
        option, value = unquoted(written), unquoted(variables.get(value, value))
        if option.lower() not in _OPTIONS:
            raise UserError(f"the option {quoted(option)} of {name} is not supported. Remove it.")
        allowed = _OPTIONS[option.lower()]
        if allowed and value.lower() not in allowed:
            raise UserError(
                f"the {option} of {name} cannot be {quoted(value)}. Choose from {listed(allowed)}."
            )
        options[option.lower()] = value.lower()
    return options


def _has_size(name: str, call: Call) -> bool:
    return name in _SIZED and bool(call.values) and not re.fullmatch(STRING, call.values[0])


def _number(name: str, call: Call, variables: Variables, default: float | None = None) -> Any:
    """Returns the layer's first argument. The layer's own declaration checks its type and range."""
    if not _has_size(name, call):
        if default is None:
            raise UserError(f"{name} needs a size, as in {name}(100).")
        return default
    written = call.values[0]
    number = number_or_text(variables.get(written, written))
    if isinstance(number, str):
        raise UserError(
            f"the value of {quoted(written)} in {name} is not known. "
            "Write a number in its place, or assign it a plain number above the array."
        )
    return number
