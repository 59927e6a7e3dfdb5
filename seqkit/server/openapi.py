"""The OpenAPI document of one run. Its names are only ever keys and values, since descriptions are markup."""

import json
from typing import Any

import polars as pl

from seqkit.formats.display import iso_times
from seqkit.notes import collecting
from seqkit.runs.folder import RunFolder
from seqkit.server import limits
from seqkit.server.bodies import FILE_TYPES, medium_of
from seqkit.server.example import example_rows, read_columns
from seqkit.server.options import TYPES
from seqkit.server.replies import CSV, JSON, NOTES
from seqkit.tasks.base import Task
from seqkit.tasks.options import OPTION_RANGES, PredictOptions
from seqkit.version import __version__
from seqkit.workflows.predict import predict

Json = dict[str, Any]

PREDICTIONS_SHOWN = 3
JSON_TYPES = {int: "integer", float: "number", str: "string", bool: "boolean"}
CELLS: dict[str, Json] = {
    "id": {"type": ["string", "integer"], "description": "Tells sequences apart"},
    "time": {"type": "string", "description": "A time, as in training or in ISO 8601"},
    "number": {"type": ["number", "null"], "description": "A number"},
    "category": {"type": ["string", "number", "null"], "description": "A category"},
    "text": {"type": "string", "description": "Text"},
    "sequence": {"type": "array", "items": {}, "description": "A list of steps, each a number or a list"},
}
SUMMARY = (
    "A JSON array of rows is answered with one. A file is read by its Content-Type, and answered as CSV. "
    "An empty body does what seqkit predict does with no file."
)


def document(run: RunFolder, needs_token: bool) -> Json:
    sent, answered = _content(run)
    notes = {NOTES: {"description": "What was dropped, filled or guessed", "schema": {"type": "string"}}}
    error = {"description": "A refusal", "content": {JSON: {"schema": _row({"error": {"type": "string"}})}}}
    predict = {
        "operationId": "predict",
        "description": SUMMARY,
        "parameters": _parameters(run.task),
        "requestBody": {"content": sent},
        "responses": {"200": {"description": "Answers", "headers": notes, "content": answered}, "4XX": error},
        "security": [{"token": []}] if needs_token else [],
    }
    health = {"operationId": "health", "responses": {"200": {"description": "The server is up"}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": f"seqkit: {run.task.name}", "version": __version__},
        "paths": {"/predict": {"post": predict}, "/health": {"get": health}},
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _content(run: RunFolder) -> tuple[Json, Json]:
    """What is sent and what is answered, by content type. The answer's columns are found by asking."""
    if medium := medium_of(run.task.schema):
        return {f"{medium}/*": {}}, {CSV: {}}
    rows = example_rows(run.task)
    with collecting():
        answers = predict(run, pl.DataFrame(rows, infer_schema_length=None), None, PredictOptions())
    answers = iso_times(answers.head(PREDICTIONS_SHOWN))
    read = {name: CELLS[kind] for name, kind in read_columns(run.task.schema).items()}
    written = {
        name: {"type": [JSON_TYPES[kind], "null"]} for name, kind in answers.schema.to_python().items()
    }
    sent: Json = {JSON: _rows(read, rows)} | {name: {} for name in FILE_TYPES}
    return sent, {JSON: _rows(written, json.loads(answers.write_json())), CSV: {}}


def _rows(columns: Json, example: list[Json]) -> Json:
    return {"schema": {"type": "array", "items": _row(columns)}, "example": example}


def _row(columns: Json) -> Json:
    return {"type": "object", "properties": columns}


def _parameters(task: Task) -> list[Json]:
    most = {"length": limits.MAX_GENERATED, "samples": limits.MAX_GENERATED, "beam": limits.MAX_BEAM}
    schemas: Json = {"text": {"type": "string"}} if "text" in task.schema.inputs.values() else {}
    for name, (low, high) in OPTION_RANGES.items():
        if name in task.predict_options:
            schemas[name] = {"type": JSON_TYPES[TYPES[name]], "minimum": low, "maximum": most.get(name, high)}
    return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]
