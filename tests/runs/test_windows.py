"""Windows, as far as mocks can stand in for it."""

import errno
import os
import sqlite3
from pathlib import Path

import pytest

from seqkit.runs.export_paths import ExportPath
from seqkit.runs.paths import Destination
from seqkit.tuning.storage import open_storage


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    rename, replace = os.rename, os.replace

    def is_mount(path):
        raise NotImplementedError("Path.is_mount() is unsupported on this system")

    def renamed(source, target):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "Cannot create a file when that file already exists")
        rename(source, target)

    def replaced(source, target):
        if Path(target).is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(Path, "is_mount", is_mount)
    monkeypatch.setattr(os, "rename", renamed)
    monkeypatch.setattr(os, "replace", replaced)


@pytest.mark.parametrize("exists", [False, True])
def test_a_run_goes_to_a_new_or_empty_folder(exists, tmp_path):
    (draft := tmp_path / "draft").mkdir()
    (draft / "run.json").touch()
    if exists:
        (tmp_path / "out").mkdir()
    destination = Destination.choose(None, tmp_path / "out")
    destination.refuse_if_taken()
    destination.publish(draft)
    assert list(tmp_path.glob("*/*")) == [tmp_path / "out" / "run.json"]


def test_an_export_goes_to_an_empty_folder(tmp_path):
    (tmp_path / "out").mkdir()
    with ExportPath.choose(tmp_path / "out", "").publishing({tmp_path / "out.json": b"{}"}) as draft:
        draft.mkdir()
        (draft / "saved_model.pb").touch()
    assert {path.name for path in tmp_path.rglob("*")} == {"out", "out.json", "saved_model.pb"}


def test_sqlite_is_given_its_options_by_keyword(tmp_path, monkeypatch):
    connect, calls = sqlite3.connect, []

    def by_keyword(database, **options):
        calls.append(options)
        return connect(database, **options)

    monkeypatch.setattr(sqlite3, "connect", by_keyword)
    with open_storage(None, tmp_path / "search.db"):
        assert {"timeout": 60} in calls
