"""A request's body, as the data that `predict` takes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from seqkit.data.schema import Schema
from seqkit.errors import UserError, quoted
from seqkit.formats.file import File, from_bytes
from seqkit.formats.guards import TooLarge
from seqkit.server import limits
from seqkit.server.replies import CSV, JSON

SOURCE = "the request"  # the name that messages use
FILE_TYPES = {
    CSV: ".csv",
    "text/tab-separated-values": ".tsv",
    **dict.fromkeys(["application/jsonl", "application/x-ndjson", "application/x-jsonlines"], ".jsonl"),
    **dict.fromkeys(["application/vnd.apache.parquet", "application/x-parquet"], ".parquet"),
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/x-npy": ".npy",
    "application/x-npz": ".npz",
    "text/plain": ".txt",
    "text/x-conll": ".conll",
    "text/x-conllu": ".conllu",
}
MEDIA_ENDINGS = {"audio": ".wav", "image": ".png", "video": ".mp4"}  # any will do: decoders go by content


def content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def is_file(sent_as: str) -> bool:
    return sent_as in FILE_TYPES or sent_as.partition("/")[0] in MEDIA_ENDINGS


def medium_of(schema: Schema) -> str | None:
    return next((kind for kind in schema.inputs.values() if kind in MEDIA_ENDINGS), None)


async def receive(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "A compressed body is not read. Send it with no Content-Encoding.")
    _check_length(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                _check_length(len(body) + len(chunk))
                body += chunk
    except (TimeoutError, ClientDisconnect):
        problem = f"The whole body did not arrive within {limits.BODY_SECONDS} seconds. Send it again."
        raise HTTPException(408, problem, {"Connection": "close"}) from None
    return bytes(body)


def _check_length(length: int) -> None:
    if length > limits.MAX_BODY_BYTES:
        most = f"{limits.MAX_BODY_BYTES / 2**20:g} MiB"
        raise TooLarge(f"the body is over {most}, which is the most. Split it into several requests.")


@contextmanager
def as_data(body: bytes, sent_as: str, schema: Schema) -> Iterator[File | Path | None]:
    """Never a string, which `predict` would take for a path."""
    medium = medium_of(schema)
    if not body:
        yield None
    elif extension := ".json" if sent_as == JSON else FILE_TYPES.get(sent_as):
        file = from_bytes(SOURCE, body, extension)
        yield replace(file, max_bytes=limits.MAX_EXPANDED_BYTES, max_columns=limits.MAX_COLUMNS)
    elif medium and sent_as.startswith(f"{medium}/"):
        with TemporaryDirectory() as folder:
            path = Path(folder, "request" + MEDIA_ENDINGS[medium])
            path.write_bytes(body)
            try:
                yield path
            except UserError as error:
                raise replace(error, file=error.file and SOURCE) from None
    else:
        found = f"the Content-Type {quoted(sent_as)}" if sent_as else "a body with no Content-Type"
        choices = f"{medium}/*" if medium else ", ".join([JSON, *FILE_TYPES])
        raise HTTPException(415, f"This run does not read {found}. Send the data itself, as {choices}.")
