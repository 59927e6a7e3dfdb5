"""Parses YAML into strings, lists and mappings, with the line of every key.

YAML's implicit typing is not used, because it turns a column called `no` or `007` into
something else. Each key's declared type decides what its text means.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from seqkit.charset import UTF_8, decode, detect_encoding
from seqkit.errors import UserError, quoted

NULLS = ("", "~", "null", "Null", "NULL")
MAX_BYTES = 200_000

_RECIPE_SUFFIXES = {"", ".yaml", ".yml"}
_TASK_KEY = re.compile(rb"""task["']?\s*:""")
_RECIPE_HINT = 'A recipe is a short YAML file with "task:" and, under "data:", "train:" and a data file.'
_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}


class Document:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.lines: dict[str, int] = {}  # by dotted key
        self._text = text
        self._nodes: dict[str, yaml.Node] = {}
        self._size_budget = 2 * MAX_BYTES  # aliases can make a small file stand for a huge one
        try:
            root = yaml.compose(text, Loader=yaml.BaseLoader)
            self.value: Any = None if root is None else self._read(root, "")
        except yaml.YAMLError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise UserError("this is nested too deeply to be a recipe.", file=file) from None

    def source_text(self, key: str) -> str:
        """Returns a value's text, or a list's items joined by commas, padded to keep their line numbers."""
        node = self._nodes[key]
        items: list[Any] = node.value if isinstance(node, yaml.SequenceNode) else [node]
        placed, line = [], 0
        for item in items:
            first, text = item.start_mark.line, item.value
            written = self._text[item.start_mark.index : item.end_mark.index]
            if item.style in ("|", ">"):
                first, text = first + 1, written.partition("\n")[2]
            elif item.style is None and not written.startswith(("&", "!")):
                text = written  # with the line breaks that YAML would fold away
            text = "\n" * (first - line) + text
            placed.append(text)
            line += text.count("\n")
        return ",".join(placed)

    def _read(self, node: yaml.Node, key: str) -> Any:
        self._nodes[key] = node
        self._size_budget -= 1 + len(node.value)
        if self._size_budget < 0:
            raise UserError("its aliases (*name) repeat too much. Write the values out.", file=self.file)
        if node.tag not in _PLAIN_TAGS:
            raise self._error(node, 'YAML tags are not read. Put a value that starts with "!" in quotes.')
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, f"{key}." if key else "")
        if isinstance(node, yaml.SequenceNode):
            return [self._read(item, f"{key}[]") for item in node.value]
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        return None if is_plain and node.value in NULLS else node.value

    def _mapping(self, node: yaml.MappingNode, prefix: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name_node, value_node in node.value:
            if not isinstance(name_node, yaml.ScalarNode):
                raise self._error(name_node, "a key must be a plain name.")
            name = name_node.value
            key = prefix + name
            if name in values:
                problem = f"{quoted(key)} is repeated from line {self.lines[key]}. Keep one."
                raise self._error(name_node, problem)
            self._size_budget -= len(name)
            self.lines[key] = name_node.start_mark.line + 1
            values[name] = self._read(value_node, key)
        return values

    def _error(self, node: yaml.Node, problem: str) -> UserError:
        return UserError(problem, file=self.file, line=node.start_mark.line + 1)

    def _syntax_error(self, error: yaml.YAMLError) -> UserError:
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            return UserError(f"this is not plain text. {_RECIPE_HINT}", file=self.file)
        mark, context = error.problem_mark, error.context or ""
        unclosed = "flow" in context or "quoted" in context
        if error.context_mark and (unclosed or "simple key" in context):
            mark = error.context_mark  # where the trouble began, not where it was noticed
        lines = self._text.split("\n")
        index = min(mark.line, len(lines) - 1)
        if "\t" in lines[index]:
            advice = "YAML does not allow tabs here. Use spaces."
        elif "single document" in context:
            advice = 'A recipe is one document. Remove the "---".'
        elif "Layer" in self._text and "layers: |" not in self._text:
            advice = 'Paste a MATLAB array on the lines below "layers: |", and indent all of it.'
        elif unclosed:
            advice = "Check that its brackets and quotes are closed."
        elif "*" in lines[index]:
            advice = 'Put a value that starts with "*" in quotes.'
        else:
            advice = 'Write "key: value" here and on the line above, and indent the keys of a section alike.'
        problem = f"cannot read {quoted(lines[index].strip())} as YAML. {advice}"
        return UserError(problem, file=self.file, line=index + 1)


def read_document(path: Path) -> Document:
    """Reads a recipe file, and checks that it holds a mapping."""
    document = Document(_read_text(path).replace("\r\n", "\n"), str(path))
    if document.value is None:
        raise UserError(f"the recipe is empty. {_RECIPE_HINT}", file=str(path))
    if not isinstance(document.value, dict):
        raise UserError(f'found no "key: value" lines. {_RECIPE_HINT}', file=str(path))
    return document


def _read_text(path: Path) -> str:
    def not_a_recipe(problem: str) -> UserError:
        return UserError(f"{problem} {_RECIPE_HINT}", file=str(path))

    try:
        if path.is_dir():
            raise not_a_recipe("this is a folder, not a recipe.")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, ValueError):
        raise UserError("there is no such recipe. Check the name and the folder.", file=str(path)) from None
    except OSError as error:
        raise UserError(f"cannot read the recipe: {error.strerror}.", file=str(path)) from None
    if path.suffix.lower() not in _RECIPE_SUFFIXES and not _TASK_KEY.search(content.replace(b"\0", b"")):
        raise not_a_recipe("this looks like a data file, not a recipe.")
    if len(content) > MAX_BYTES:
        raise not_a_recipe(f"at over {MAX_BYTES // 1000} kB, this is too large to be a recipe.")
    try:
        return decode(content, detect_encoding(content, otherwise=UTF_8), str(path))
    except UserError as error:  # its remedy, data.encoding, is only for data
        raise replace(not_a_recipe("this is not UTF-8 text."), line=error.line) from None
