"""`seqkit serve` on loopback: beside FastAPI around Keras, and under many clients, some of them wrong."""

import json
import math
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
from workloads import PEERS, SEQKIT, TINY, Bench, Figures, Workload, bare_keras

import seqkit

EXAMPLES = 50
WARM_UP, TIMED_SECONDS = 20, 5
CLIENTS, LOAD_SECONDS = 32, 30
SETTLING = 1 / 3  # of the load, in which threads start and buffers fill
WARM = "Itself, once warm"
BAD_REQUESTS = [
    ("/predict", b'[{"x": [[1, 2'),
    ("/predict", b'[{"x": [[1, 2]]}]'),
    ("/predict", b'[{"x": "words"}]'),
    ("/predict", b'[{"other": 1}]'),
    ("/predict", b"\xff\x00\xfe"),
    ("/predict?beam=many", b""),
    ("/nowhere", b""),
]


@contextmanager
def running(*command: Any) -> Iterator[tuple[int, int]]:
    """A server's port and process id."""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "SEQKIT_TOKEN": ""}
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, env=environment) as one:
        try:
            found = next(filter(None, (re.search(r"//127\.0\.0\.1:(\d+)", line) for line in one.stderr)))
            threading.Thread(target=sys.stderr.writelines, args=[one.stderr], daemon=True).start()
            yield int(found[1]), one.pid
        finally:
            one.terminate()
            one.wait()


def post(connection: HTTPConnection, path: str, body: bytes) -> tuple[int, bytes]:
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    return reply.status, reply.read()


def examples() -> tuple[np.ndarray, list[bytes]]:
    """Sequences, and a request for each."""
    x = np.random.default_rng(0).standard_normal((EXAMPLES, TINY.steps, TINY.features)).round(4)
    return x, [json.dumps([{"x": steps}]).encode() for steps in x.tolist()]


def milliseconds_a_request(port: int, bodies: list[bytes]) -> float:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for body in bodies[:WARM_UP]:
            post(connection, "/predict", body)
        count, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < TIMED_SECONDS:
            status, answer = post(connection, "/predict", bodies[count % len(bodies)])
            if status != 200:
                sys.exit(f"A sound request got {status}: {answer.decode()}")
            count += 1
    return 1000 * spent / count


def requests(bench: Bench) -> Workload:
    recipe = bench.classifier("serve", TINY, epochs=1)
    bare_keras(recipe)
    commands = {
        "seqkit": [SEQKIT, "serve", bench.train(recipe)[0], "--port=0"],
        "Keras": [sys.executable, PEERS / "keras_serve.py", recipe.with_suffix(".keras")],
    }

    def once() -> Figures:
        figures = {}
        for side, command in commands.items():
            with running(*command) as (port, _):
                figures["serve", side, "ms/request"] = milliseconds_a_request(port, examples()[1])
        return figures

    return once


def client(port: int, seed: int, until: float, bodies: list[bytes], expected: list[dict]) -> Counter[str]:
    """A tenth of the clients send nothing but bad requests."""
    random, outcomes = np.random.default_rng(seed), Counter()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while time.monotonic() < until:
            if seed % 10 == 9:
                status, answer = post(connection, *BAD_REQUESTS[random.integers(len(BAD_REQUESTS))])
                right = 400 <= status < 500 and list(json.loads(answer)) == ["error"]
            else:
                status, answer = post(connection, "/predict", bodies[at := random.integers(len(bodies))])
                right = status == 200 and same(json.loads(answer), expected[at])
            outcomes["right" if right else "5xx" if status >= 500 else "wrong"] += 1
    return outcomes


def same(answers: list[dict], expected: dict) -> bool:
    alike = [list(answer) for answer in answers] == [list(expected)]
    return alike and all(math.isclose(answers[0][name], expected[name], abs_tol=1e-5) for name in expected)


def resident_mebibytes(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1024


def under_load(run: Path, seconds: float) -> Figures:
    x, bodies = examples()
    expected = seqkit.load(run).predict(x).to_dicts()
    with running(SEQKIT, "serve", run, "--port=0") as (port, process), ThreadPoolExecutor(CLIENTS) as pool:
        until = time.monotonic() + seconds
        clients = [pool.submit(client, port, seed, until, bodies, expected) for seed in range(CLIENTS)]
        time.sleep(seconds * SETTLING)
        warm = resident_mebibytes(process)
        outcomes = sum((one.result() for one in clients), Counter())
        last = resident_mebibytes(process)
    counts = f"{outcomes.total():,} requests, {outcomes['5xx']} 5xx, {outcomes['wrong']} wrong answers"
    if outcomes["right"] < outcomes.total():
        sys.exit(f"serve-load failed: {counts}.")
    print(f"serve-load: {counts}.", file=sys.stderr)
    return {("serve-load", "seqkit", "MiB"): last, ("serve-load", WARM, "MiB"): warm}


def load(bench: Bench) -> Workload:
    run, _ = bench.train(bench.classifier("serve-load", TINY, epochs=1))
    return lambda: under_load(run, LOAD_SECONDS)


SERVING = {"serve": requests, "serve-load": load}
