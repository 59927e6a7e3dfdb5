"""The routes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from seqkit.errors import UserError, quoted
from seqkit.notes import collecting
from seqkit.runs.folder import RunFolder
from seqkit.server import bodies, limits, openapi, options, page
from seqkit.server.access import Gate
from seqkit.server.replies import answered, refusal, refusal_of
from seqkit.tasks.options import PredictOptions
from seqkit.workflows.latest_rows import with_pinned_rows
from seqkit.workflows.predict import predict

ROUTES = "Use POST /predict, GET /health, GET /docs or GET /openapi.json."


class Predictor:
    """Each request has a thread, so that a slow one holds up neither the event loop nor the others."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.threads = ThreadPoolExecutor(limits.MAX_UNDER_WAY)
        self.under_way = 0

    async def predict(self, request: Request) -> Response:
        if self.under_way >= limits.MAX_UNDER_WAY:
            problem = f"{self.under_way} requests are under way, which is the most. Try again shortly."
            return refusal(429, problem, {"Retry-After": "1"})
        self.under_way += 1
        try:
            text, asked = options.parse(request.query_params.multi_items())
            body, sent_as = await bodies.receive(request), bodies.content_type(request)
            return await asyncio.wrap_future(self.threads.submit(self._answer, body, sent_as, text, asked))
        except (UserError, HTTPException) as error:
            return refusal_of(error)
        finally:
            self.under_way -= 1

    def _answer(self, body: bytes, sent_as: str, text: str | None, asked: PredictOptions) -> Response:
        run = self.run
        try:
            with collecting() as notes, bodies.as_data(body, sent_as, run.task.schema) as data:
                check = partial(limits.check_work, run.task, asked)
                answers = predict(run, data, text, asked, check, limits.MAX_ROWS)
        except UserError as error:
            return refusal_of(replace(error, file=None) if error.file == str(run.path) else error)
        return answered(answers, notes, as_json=not bodies.is_file(sent_as))


def create_app(run: RunFolder, token: str | None) -> Starlette:
    run = with_pinned_rows(run)
    _ = run.graph  # loaded now, and not by several first requests at once
    app = Starlette()
    app.router.redirect_slashes = False
    app.add_middleware(Gate, token=token)
    document = cache(partial(openapi.document, run, bool(token)))

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def described(request: Request) -> Response:
        return JSONResponse(document())

    def docs(request: Request) -> Response:
        return HTMLResponse(page.page(document()), headers={"Content-Security-Policy": page.POLICY})

    app.add_route("/predict", Predictor(run).predict, ["POST"])
    app.add_route("/health", health)
    app.add_route("/openapi.json", described)
    app.add_route("/docs", docs)
    app.add_route("/", docs)
    for status in (404, 405):
        app.add_exception_handler(status, partial(_no_route, status))
    app.add_exception_handler(Exception, _failed)
    return app


async def _no_route(status: int, request: Request, error: Exception) -> Response:
    asked = quoted(f"{request.method} {request.scope['path']}")
    return refusal(status, f"There is no {asked}. {ROUTES}", getattr(error, "headers", None))


async def _failed(request: Request, error: Exception) -> Response:
    return refusal(500, "The server failed, through a fault of its own. Its standard error says how.")
