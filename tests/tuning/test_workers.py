"""Searches in real processes, on a real server. `scripts/with_postgres.sh` starts one and names it."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote, urlsplit
from uuid import uuid4

import polars as pl
import psycopg
import pytest

SMALL = ("--set", "layers=lstm(4..16) → dense", "--set", "train.epochs=2")
SECRET = "Zq7hush"
PASSWORD = quote(f"{SECRET}@/%{SECRET}", safe="")
PROGRAM = "from seqkit.cli.app import main; main()"
# Says when it is inside a trial, and stays there.
STUCK = (
    "from seqkit.workflows import tune; tune.using_tensorflow = __import__('contextlib').nullcontext; "
    "tune._trial = lambda *given: (print('inside', flush=True), input()); "
)


@pytest.fixture
def server():
    """The user, the address and the database of a new account, whose password is `PASSWORD`."""
    if not (url := os.environ.get("SEQKIT_TEST_POSTGRES")):
        assert not os.environ.get("CI"), "CI must run the tests under scripts/with_postgres.sh"
        pytest.skip("needs a PostgreSQL server: run scripts/with_postgres.sh make test")
    name = f"search_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE USER {name} PASSWORD '{SECRET}@/%{SECRET}'")
        admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        yield name, urlsplit(url).netloc.rpartition("@")[2]
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"DROP USER {name}")


@pytest.fixture
def worker():
    def start(recipe, *options, prelude="", **variables):
        command = [sys.executable, "-c", prelude + PROGRAM, "tune", recipe, *SMALL, "--json", *options]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, **pipes, encoding="utf-8", env=os.environ | variables)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start


def trials_of(out):
    return pl.read_csv(Path(json.loads(out)["run"], "trials.csv"))


def test_workers_share_a_search_and_take_over_from_a_dead_one(toy, server, worker):
    name, address = server
    recipes = [toy("regression").recipe for _ in range(3)]  # each in a folder of its own
    plain, options = f"postgresql://{name}@{address}/{name}", ("--trials", "6", "--verbose", "--storage")
    doomed = worker(recipes[0], *options, plain, prelude=STUCK, PGPASSWORD=f"{SECRET}@/%{SECRET}")
    assert doomed.stdout.readline() == "inside\n"
    urls = [f"postgresql://{name}:{PASSWORD}@{address}/{name}", f"{plain}?password={PASSWORD}"]
    # Each waits before its trials, so that neither can run them all before the other has started.
    gate = (
        "from seqkit.workflows import tune; trial = tune._trial; once = [1]; "
        "tune._trial = lambda *given: (once and (once.pop(), print(given[3], flush=True), input()), "
        "trial(*given))[1]; "
    )
    workers = [worker(at, *options, url, prelude=gate) for at, url in zip(recipes[1:], urls, strict=True)]
    assert {one.stdout.readline() for one in workers} == {"2\n", "3\n"}
    doomed.kill()
    for one in workers:
        print(file=one.stdin, flush=True)
    outs, errs = zip(*(one.communicate(timeout=600) for one in workers), strict=True)
    assert [one.returncode for one in workers] == [0, 0], errs

    ran = [line.split()[1] for err in errs for line in err.splitlines() if line.startswith("trial ")]
    assert sorted(ran) == list("123456")
    trials, others = map(trials_of, outs)
    assert trials.equals(others)
    assert trials["layers.1.units"][0] == 8
    assert trials["layers.1.units"].n_unique() == 6
    files = [path for recipe in recipes for path in recipe.parent.rglob("*") if path.is_file()]
    assert SECRET not in "".join(outs + errs)
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_a_killed_search_goes_on_from_its_file(toy, worker, cli):
    recipe = toy("regression").recipe
    doomed = worker(recipe, "--trials", "2", prelude=STUCK)
    assert doomed.stdout.readline() == "inside\n"
    doomed.kill()
    doomed.wait()
    trials = trials_of(cli("tune", recipe, *SMALL, "--trials", 2, "--json").out)
    assert trials["outcome"].to_list() == ["finished"] * 2
    assert trials["layers.1.units"][0] == 8


def refusal(cli, *arguments):
    outcome = cli("tune", *arguments)
    assert outcome.status == 2
    assert SECRET not in outcome.out + outcome.err
    return outcome.err


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("{name}:{secret}@{address}/{name}", "refused the user or the password"),
        ("{name}@{address}/{name}?password={secret}", "refused the user or the password"),
        ("{name}:{password}@{address}/absent", "no such database"),
        ("{name}:{password}@{address}/postgres", "may not create"),
    ],
)
def test_a_servers_refusal_shows_no_password(toy, cli, server, url, words):
    url = url.format(name=server[0], address=server[1], secret=SECRET, password=PASSWORD)
    assert words in refusal(cli, toy("regression").recipe, "--storage", f"postgresql://{url}")


def test_a_lost_server_shows_no_password(toy, cli, server, monkeypatch):
    name, address = server

    def disconnect(*given):
        with psycopg.connect(os.environ["SEQKIT_TEST_POSTGRES"]) as admin:
            query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s"
            admin.execute(query, [name])
        return 1.0

    monkeypatch.setattr("seqkit.workflows.tune._trial", disconnect)
    url = f"postgresql://{name}:{PASSWORD}@{address}/{name}"
    outcome = cli("tune", toy("regression").recipe, "--storage", url)
    assert outcome.status == 1
    assert "Run the same command to go on" in outcome.err
    assert SECRET not in outcome.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--storage postgresql://me:a@{secret}@{address}/db", "cannot be read"),
        ("--storage postgresql://me:{secret}/a@{address}/db", "cannot be read"),
        ("--storage postgresql://me:%{secret}@{address}/db", "cannot be read"),
        ("--storage postgresql://{address}/db?passwd={secret}", "cannot be read"),
        ("--storage postgresql://{address}?password={secret}@{address}", "cannot be read"),
        ("--storage postgresql:/me:{secret}@{address}/db", "cannot be read"),
        ("--storage mysql://me:{secret}@{address}/db", "cannot be read"),
        ("postgresql://me:{secret}@{address}/db", "A URL goes after --storage"),
    ],
)
def test_a_bad_url_is_not_tried_and_shows_no_password(toy, cli, monkeypatch, arguments, words):
    monkeypatch.setattr(psycopg, "connect", lambda **options: pytest.fail("it tried to connect"))
    given = arguments.format(secret=SECRET, address="127.0.0.1").split()
    assert words in refusal(cli, toy("regression").recipe, *given)


@pytest.mark.parametrize("url", ["me:{secret}@{address}/db", "{address}/db?password={secret}"])
def test_an_absent_server_shows_no_password(toy, cli, url):
    with socket.socket() as closed:  # a port of our own, on which nothing listens
        closed.bind(("127.0.0.1", 0))
        url = url.format(secret=SECRET, address=f"127.0.0.1:{closed.getsockname()[1]}")
        assert "cannot connect" in refusal(cli, toy("regression").recipe, "--storage", f"postgresql://{url}")
