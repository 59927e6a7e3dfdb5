"""What the server sends: answers with their notes, and refusals."""

import json
from collections.abc import Mapping

import polars as pl
from starlette.exceptions import HTTPException
from starlette.responses import Response

from seqkit.errors import UserError, counted
from seqkit.formats.display import iso_times
from seqkit.formats.guards import TooLarge
from seqkit.formats.writers import to_csv

JSON, CSV = "application/json", "text/csv"
NOTES = "Seqkit-Notes"
MAX_NOTE_BYTES = 3000  # proxies allow as little as 4 kB for all headers
LONGEST_NOTE = 240  # characters, each of which takes up to 12 bytes once it is escaped


def answered(answers: pl.DataFrame, notes: list[str], as_json: bool) -> Response:
    body = iso_times(answers).write_json() if as_json else to_csv(answers)
    headers = {NOTES: notes_header(notes)} if notes else None
    return Response(body, headers=headers, media_type=JSON if as_json else CSV)


def notes_header(notes: list[str]) -> str:
    """A JSON array in ASCII, so that no text of a request can end the header."""
    kept: list[str] = []
    for note in notes:
        if len(json.dumps([note])) > MAX_NOTE_BYTES:
            note = note[:LONGEST_NOTE] + "…"
        if len(json.dumps([*kept, note])) > MAX_NOTE_BYTES:
            return json.dumps([*kept, f"And {counted(len(notes) - len(kept), 'more note')}."])
        kept.append(note)
    return json.dumps(kept)


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"error": message}), status, headers, JSON)


def refusal_of(error: UserError | HTTPException) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    message = str(error)
    message = message if error.file or error.key else message[0].upper() + message[1:]
    return refusal(413 if isinstance(error, TooLarge) else 400, message)
