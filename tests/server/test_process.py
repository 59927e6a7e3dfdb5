"""Starting and stopping, with a real process on a port of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPResponse

import pytest

TOKEN = "s3cret-token"
WITHOUT_TENSORFLOW = (
    "import sys; sys.modules.update(tensorflow=None, keras=None); from seqkit.cli.app import main; main()"
)


@pytest.fixture
def server(trained):
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, "serve", trained("translation")[0].path, "--port=0"]
    environment = os.environ | {"SEQKIT_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield (
                process,
                ("127.0.0.1", int(re.search(r"//127\.0\.0\.1:(\d+)", process.stderr.readline())[1])),
            )
        finally:
            process.kill()


def begin(address, token, length):
    """Sends a request's headers alone, and gives the connection and the server's first words."""
    connection = socket.create_connection(address, timeout=60)
    connection.sendall(
        f"POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n".encode()
    )
    return connection, connection.recv(4096)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_signal_lets_the_request_under_way_finish(server, trained, stop, status):
    (process, address), body = server, b'[{"digits": "123"}]'
    for token, length, answer in (("wrong", 10, b" 401 "), (TOKEN, 10**9, b" 413 "), (TOKEN, 10, b" 100 ")):
        abandoned, said = begin(address, token, length)
        abandoned.close()
        assert answer in said

    connection, said = begin(address, TOKEN, len(body))
    assert b" 100 " in said
    process.send_signal(stop)
    with suppress(ConnectionError):  # until it takes no new requests
        while True:
            socket.create_connection(address).close()
            time.sleep(0.05)
    with connection:
        connection.sendall(body)
        reply = HTTPResponse(connection)
        reply.begin()
        assert json.load(reply) == trained("translation")[0].predict(text="123").to_dicts()
    assert (process.wait(60), process.stderr.read()) == (status, "")


@pytest.mark.parametrize("token", ["", " "])
def test_another_address_needs_a_token(trained, cli, monkeypatch, token):
    monkeypatch.setenv("SEQKIT_TOKEN", token)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    outcome = cli("serve", trained("translation")[0].path, "--host", "0.0.0.0")
    assert outcome.status == 2 and "SEQKIT_TOKEN" in outcome.err


def test_a_port_in_use_is_named(trained, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("serve", trained("translation")[0].path, "--port", port)
    assert outcome.status == 2 and f"Port {port} is in use" in outcome.err


def test_without_the_extra_the_message_installs_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    outcome = cli("serve", "run")
    assert outcome.status == 2 and "pip install -c constraints.txt '.[serve]'" in outcome.err
