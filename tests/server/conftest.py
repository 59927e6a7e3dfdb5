import pytest
from starlette.testclient import TestClient

from seqkit.runs.folder import RunFolder
from seqkit.server.app import create_app


@pytest.fixture(scope="session")
def client_of():
    """`client_of(run)` talks to a server in this process."""
    return lambda run, token=None: TestClient(create_app(RunFolder.open(run), token), "http://127.0.0.1:8000")


@pytest.fixture(scope="session")
def served(trained, client_of):
    """`served(name)` gives a client of a toy's run."""
    return lambda name, token=None: client_of(trained(name)[0].path, token)
