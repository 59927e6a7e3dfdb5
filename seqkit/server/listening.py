"""Opens the socket and runs the server until shutdown."""

import errno
import gc
import ipaddress
import os
import re
import signal
import socket
from collections.abc import Callable

import uvicorn

from seqkit.errors import UserError, quoted
from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app

TOKEN_ENV = "SEQKIT_TOKEN"
SHUTDOWN_SECONDS = 300  # a client that never reads its response must not keep the process alive
GC_THRESHOLD = 2000  # the CLI's threshold is so high that a server would seem to leak memory


def serve(run: RunFolder, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serves until Ctrl-C or SIGTERM, then finishes the requests in progress. `on_ready` gets the URL."""
    token = _read_token()
    with _listen(host, port, allow_remote=bool(token)) as listener:
        # No access log, since a query string holds the user's text.
        config = uvicorn.Config(
            create_app(run, token),
            log_level="error",
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again once it has finished
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        address, port = listener.getsockname()[:2]
        on_ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([listener])


def _read_token() -> str | None:
    token = os.environ.get(TOKEN_ENV, "").strip()
    if not re.fullmatch(r"[ -~]*", token):
        raise UserError(f"{TOKEN_ENV} has characters invalid in a header. Use ASCII letters and digits.")
    return token or None


def _listen(host: str, port: int, allow_remote: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (socket.gaierror, UnicodeError):
        raise UserError(f"--host {quoted(host)} is not a known name or address. Try 127.0.0.1.") from None
    family, kind, protocol, _, address = min(found, key=lambda info: info[0] != socket.AF_INET)
    if not allow_remote and not ipaddress.ip_address(address[0]).is_loopback:
        problem = f"other machines can reach {quoted(host)}, so it needs a token."
        raise UserError(f"{problem} Set {TOKEN_ENV} to a long random secret, or leave out --host.")
    try:
        bound = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"port {port} is in use. Stop what uses it, or choose another --port.") from None
        problem = f"cannot listen on {quoted(host)}, port {port}: {os.strerror(error.errno or 0)}."
        raise UserError(f"{problem} Choose another --host or --port.") from None
    # asyncio disables Nagle's algorithm (40 ms a request) only if the socket names its protocol.
    return socket.socket(family, kind, protocol, bound.detach())
