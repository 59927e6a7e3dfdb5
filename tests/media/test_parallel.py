import sys
from threading import Event

import pytest

from seqkit.cli import progress
from seqkit.errors import UserError
from seqkit.extras import require_extra
from seqkit.media import parallel
from seqkit.media.parallel import parallel_map, reporting
from seqkit.notes import collect_notes, note


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


def test_results_keep_their_order_and_notes_and_progress_are_heard():
    overtaken, heard = Event(), []

    def work(n):
        if n == 2:
            note("two")
            overtaken.set()
        assert n or overtaken.wait(10)
        return -n

    with collect_notes() as notes, reporting(lambda *given: heard.append(given)):
        assert parallel_map(work, range(20), "Reading") == [-n for n in range(20)]
    assert notes == ["two"]
    assert heard == [("Reading", done, 20) for done in range(21)]


@pytest.mark.parametrize("error", [UserError("broken"), KeyboardInterrupt()])
def test_the_first_error_stops_the_rest(error):
    begun = []

    def work(n):
        begun.append(n)
        raise error

    with pytest.raises(type(error)):
        parallel_map(work, range(1000), "Reading")
    assert len(begun) <= 8


@pytest.mark.parametrize(("seconds", "expected"), [(-1, "Reading: 5 in all\n"), (600, "")])
def test_a_pipe_gets_one_line_and_only_for_slow_work(monkeypatch, capsys, seconds, expected):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_LINE", seconds)
    with progress.file_progress():
        parallel_map(str, range(5), "Reading")
    assert capsys.readouterr() == ("", expected)


def test_a_terminal_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_BAR", -1)
    monkeypatch.setattr(progress, "_console", progress._console.__wrapped__)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.file_progress():
        parallel_map(str, range(5), "Reading")
    assert "5/5" in capsys.readouterr().err


def test_a_missing_library_gives_the_install_command(monkeypatch):
    require_extra("media")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UserError, match=r"pip install .*\[media\]"):
        require_extra("media")
