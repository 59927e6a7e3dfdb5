"""Access control. Uses only the headers, so it runs before a body is read."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from seqkit.server.responses import error_response

PUBLIC_PATH = "/health"  # a load balancer has no token


@dataclass(frozen=True, repr=False)
class AccessControl:
    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        rejection = self._check(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (rejection or self.app)(scope, receive, send)

    def _check(self, path: str, headers: Headers) -> Response | None:
        if not self.token:
            return _check_origin(headers)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if path == PUBLIC_PATH or (scheme.lower() == "bearer" and _tokens_match(given.strip(), self.token)):
            return None
        problem = 'The token is missing or wrong. Send the header "Authorization: Bearer TOKEN".'
        return error_response(401, problem, {"WWW-Authenticate": "Bearer"})


def _tokens_match(given: str, token: str) -> bool:
    """Compares digests in constant time, so that timing does not leak even the token's length."""
    return hmac.compare_digest(*(hashlib.sha256(text.encode()).digest() for text in (given, token)))


def _check_origin(headers: Headers) -> Response | None:
    """Rejects cross-site requests and DNS rebinding, by which any web page could reach loopback."""
    host = headers.get("host", "")
    if not _is_loopback(host):
        problem = "Without a token, the server responds only to localhost and loopback addresses."
        return error_response(403, f"{problem} To reach it by another name, start it with SEQKIT_TOKEN set.")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return error_response(403, "Cross-origin requests are refused. Call the server from a program.")
    return None


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
