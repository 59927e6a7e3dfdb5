"""Who may ask. All is decided from the headers, before a body is read."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from seqkit.server.replies import refusal

OPEN_PATH = "/health"  # a load balancer has no token


@dataclass(frozen=True, repr=False)
class Gate:
    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self.app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if not self.token:
            return _from_a_web_page(headers)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if path == OPEN_PATH or (scheme.lower() == "bearer" and _same(given.strip(), self.token)):
            return None
        problem = 'The token is missing or wrong. Send the header "Authorization: Bearer TOKEN".'
        return refusal(401, problem, {"WWW-Authenticate": "Bearer"})


def _same(given: str, token: str) -> bool:
    """Digests are equally long, so the time taken does not tell even the token's length."""
    return hmac.compare_digest(*(hashlib.sha256(text.encode()).digest() for text in (given, token)))


def _from_a_web_page(headers: Headers) -> Response | None:
    """Any page that is open in a browser can post to loopback, or point its own name there."""
    host = headers.get("host", "")
    if not _names_loopback(host):
        problem = "Without a token, the server answers only to localhost and loopback addresses."
        return refusal(403, f"{problem} To reach it by another name, start it with SEQKIT_TOKEN set.")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "Requests from other sites' pages are refused. Call the server from a program.")
    return None


def _names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
