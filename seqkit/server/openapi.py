"""A run's OpenAPI document. Column names are kept out of descriptions, which are rendered as markup."""

import json
from typing import Any

import polars as pl

from seqkit.formats.display import iso_times
from seqkit.notes import collecting
from seqkit.runs.folder import RunFolder
from seqkit.server import limits
from seqkit.server.bodies import FILE_TYPES, media_kind
from seqkit.server.example import example_rows, input_columns
from seqkit.server.query import TYPES
from seqkit.server.responses import CSV, JSON, NOTES_HEADER
from seqkit.tasks.base import Task
from seqkit.tasks.options import OPTION_RANGES, PredictOptions
from seqkit.version import __version__
from seqkit.workflows.predict import predict

Json = dict[str, Any]

PREDICTIONS_SHOWN = 3
JSON_TYPES = {int: "integer", float: "number", str: "string", bool: "boolean"}
CELL_SCHEMAS: dict[str, Json] = {
    "id": {"type": ["string", "integer"], "description": "The id of a sequence"},
    "time": {"type": "string", "description": "A time, in the training format or ISO 8601"},
    "number": {"type": ["number", "null"], "description": "A number"},
    "category": {"type": ["string", "number", "null"], "description": "A category"},
    "text": {"type": "string", "description": "Text"},
    "sequence": {"type": "array", "items": {}, "description": "A list of steps, each a number or a list"},
}
SUMMARY = (
    "Send a JSON array of rows to get predictions as JSON, or a file with its Content-Type to get CSV. "
    "An empty body works like seqkit predict with no file."
)


def document(run: RunFolder, needs_token: bool) -> Json:
    request, response = _content(run)
    notes = {
        NOTES_HEADER: {"description": "What was dropped, filled or guessed", "schema": {"type": "string"}}
    }
    error = {
        "description": "An error",
        "content": {JSON: {"schema": _object_schema({"error": {"type": "string"}})}},
    }
    predict = {
        "operationId": "predict",
        "description": SUMMARY,
        "parameters": _parameters(run.task),
        "requestBody": {"content": request},
        "responses": {
            "200": {"description": "Predictions", "headers": notes, "content": response},
            "4XX": error,
        },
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
    """Returns the request and response content by type. A trial prediction gives the output columns."""
    if medium := media_kind(run.task.schema):
        return {f"{medium}/*": {}}, {CSV: {}}
    rows = example_rows(run.task)
    with collecting():
        predictions = predict(run, pl.DataFrame(rows, infer_schema_length=None), None, PredictOptions())
    predictions = iso_times(predictions.head(PREDICTIONS_SHOWN))
    inputs = {name: CELL_SCHEMAS[kind] for name, kind in input_columns(run.task.schema).items()}
    outputs = {
        name: {"type": [JSON_TYPES[kind], "null"]} for name, kind in predictions.schema.to_python().items()
    }
    request: Json = {JSON: _rows_content(inputs, rows)} | {name: {} for name in FILE_TYPES}
    return request, {JSON: _rows_content(outputs, json.loads(predictions.write_json())), CSV: {}}


def _rows_content(columns: Json, example: list[Json]) -> Json:
    return {"schema": {"type": "array", "items": _object_schema(columns)}, "example": example}


def _object_schema(columns: Json) -> Json:
    return {"type": "object", "properties": columns}


def _parameters(task: Task) -> list[Json]:
    maximum = {"length": limits.MAX_GENERATED, "samples": limits.MAX_GENERATED, "beam": limits.MAX_BEAM}
    schemas: Json = {"text": {"type": "string"}} if "text" in task.schema.inputs.values() else {}
    for name, (low, high) in OPTION_RANGES.items():
        if name in task.predict_options:
            schemas[name] = {
                "type": JSON_TYPES[TYPES[name]],
                "minimum": low,
                "maximum": maximum.get(name, high),
            }
    return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]
