"""Bad requests, limits, and who may ask."""

import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.server import app as server
from seqkit.server import limits
from seqkit.server.bodies import FILE_TYPES

TYPES = {ending: name for name, ending in FILE_TYPES.items()}
ROW = {"case": "a", "t": 0, "level": 1.5, "colour": "red"}


def send(client, body, ending):
    return client.post("/predict", content=body, headers={"Content-Type": TYPES[ending]})


def refused(reply, status):
    assert reply.status_code == status, reply.text
    [(key, message)] = reply.json().items()
    assert key == "error"
    return message


def test_a_bad_cell_gets_the_message_of_the_command_line(trained, served, cli, tmp_path):
    (file := tmp_path / "bad.csv").write_text("case,t,level,colour\na,0,1,red\na,1,n/a?,red\na,2,3,red\n")
    expected = cli("predict", trained("classification")[0].path, file).err.strip()
    message = refused(send(served("classification"), file.read_bytes(), ".csv"), 400)
    assert message == expected.replace(str(file), "the request") and "line 3" in message


@pytest.mark.parametrize(
    ("name", "query", "status", "said"),
    [
        ("classification", "", 400, "nothing to predict for"),
        ("classification", "text=hello", 400, "This run reads no text"),
        ("classification", "length=3", 400, "has no meaning"),
        ("text-generation", "lenght=3", 400, 'Did you mean "length"?'),
        ("text-generation", "length=3.5", 400, "a whole number"),
        ("text-generation", "length=3&length=4", 400, "twice"),
        ("text-generation", "temperature=nan", 400, "from 0 to 100"),
        ("text-generation", "length=100001", 413, "100,001 tokens"),
        ("text-generation", "samples=251", 413, "100,400 tokens"),
        ("text-generation", "length=0&samples=99999&text=elevenchars", 413, "1,099,989 characters"),
        ("translation", "text=12&beam=17", 413, "the limit is 16"),
    ],
)
def test_a_bad_option_is_named(served, name, query, status, said):
    message = refused(served(name).post(f"/predict?{query}"), status)
    assert said in message and "/" not in message


def test_every_other_error_has_the_same_form(served):
    client = served("classification")
    assert "POST /predict" in refused(client.get("/nowhere"), 404)
    assert "POST /predict" in refused(client.get("/predict"), 405)
    assert "text/csv" in refused(client.post("/predict", data={"a": "b"}), 415)
    refused(client.post("/predict", content=b"x", headers={"Content-Type": "audio/wav"}), 415)
    refused(client.post("/predict", json=[ROW], headers={"Content-Encoding": "gzip"}), 415)


def test_a_body_that_is_a_path_is_not_opened(trained, served):
    path, client = str(trained("classification")[1].data), served("classification")
    for reply in (client.post("/predict", json=path), send(client, path, ".txt"), send(client, path, ".csv")):
        refused(reply, 400)


def test_a_long_body_is_refused_with_or_without_its_length(served, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 1000)
    for body in (b"x" * 1001, iter([b"x" * 600] * 2)):
        assert "The body is over" in refused(send(served("classification"), body, ".csv"), 413)


def test_too_much_work_is_refused(served):
    rows = pl.DataFrame({"case": "a", "t": range(100_001), "level": 1, "colour": "red"}).write_csv()
    assert "100,001 rows" in refused(send(served("classification"), rows, ".csv"), 413)
    long = served("translation").post("/predict", json=["1" * 100_001])
    assert "100,001 characters in one example" in refused(long, 413)
    np.save(file := io.BytesIO(), np.zeros((11, 100_000, 3), np.int8))
    assert "1,100,000 steps" in refused(send(served("regression"), file.getvalue(), ".npy"), 413)


def parquet_of_a_long_list(file):
    pl.DataFrame({"x": [[0.0] * 200_000]}).write_parquet(file)


def parquet_of_a_repeated_text(file):
    pl.DataFrame({"x": ["a" * 20_000] * 100}, {"x": pl.Categorical}).write_parquet(file)


def workbook_of_a_repeated_text(file):
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write_column(0, 0, ["a" * 20_000] * 100)


def array_of_a_header_alone(file):
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 3)})


@pytest.mark.parametrize(
    ("write", "ending"),
    [
        (parquet_of_a_long_list, ".parquet"),
        (parquet_of_a_repeated_text, ".parquet"),
        (workbook_of_a_repeated_text, ".xlsx"),
        (array_of_a_header_alone, ".npy"),
    ],
)
def test_a_small_body_may_not_expand_without_end(served, monkeypatch, write, ending):
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 1 << 20)
    write(file := io.BytesIO())
    assert len(file.getvalue()) < 100_000
    assert "more than 1 MiB" in refused(send(served("regression"), file.getvalue(), ending), 413)


def test_slow_work_holds_up_nobody_until_the_server_is_full(served, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONCURRENT", 2)
    begun, released, predict = threading.Semaphore(0), threading.Event(), server.predict

    def held(run, data, *rest):
        if b"slow" in data.data:
            begun.release()
            released.wait(60)
        return predict(run, data, *rest)

    monkeypatch.setattr(server, "predict", held)
    with served("classification") as client, ThreadPoolExecutor() as pool:
        slow = []
        for status in (200, 429):
            slow.append(pool.submit(client.post, "/predict", json=[ROW | {"case": "slow"}]))
            assert begun.acquire(timeout=60)
            assert client.post("/predict", json=[ROW]).status_code == status
            assert client.get("/health").json() == {"status": "ok"}
        assert not any(request.done() for request in slow)
        released.set()
        assert [request.result().status_code for request in slow] == [200, 200]
        assert client.post("/predict", json=[ROW]).status_code == 200


def test_a_token_is_needed_for_all_but_health(served):
    client = served("classification", token="s3cret")
    assert client.get("/health").json() == {"status": "ok"}
    for path in ("/docs", "/openapi.json", "/nowhere"):
        refused(client.get(path), 401)
    for wrong in ("", "Bearer", "Bearer s3cre", "Bearer s3crets", "Basic s3cret", b"Bearer \xff"):
        assert "s3cre" not in refused(
            client.post("/predict", json=[ROW], headers={"Authorization": wrong}), 401
        )
    headers = {"Authorization": "Bearer s3cret", "Host": "models.example"}
    assert client.post("/predict", json=[ROW], headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_other_sites_pages_are_refused(served, headers, status):
    assert served("classification").post("/predict", json=[ROW], headers=headers).status_code == status


CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("2024-01-01"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=5,
)


def test_no_spoiled_rows_make_the_server_fail(task, served):
    client = served(task)
    operation = client.get("/openapi.json").json()["paths"]["/predict"]["post"]
    rows = operation["requestBody"]["content"]["application/json"]["example"]
    changes = st.dictionaries(st.sampled_from([*rows[0], "", "text", "x"]), CELLS, max_size=2)
    spoiled = st.lists(changes, min_size=1, max_size=3).map(
        lambda found: [row | change for row, change in zip(rows, found, strict=False)]
    )

    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(spoiled | CELLS)
    def check(body):
        reply = client.post(
            "/predict", content=json.dumps(body), headers={"Content-Type": "application/json"}
        )
        assert reply.status_code in (200, 400, 413)

    check()
