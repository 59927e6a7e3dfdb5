import errno

import pytest

from seqkit.files import atomic_write


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("old")
    with pytest.raises(OSError, match=r"answers\.csv"), atomic_write(path) as file:
        file.write(b"half of the new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("answers.csv", "old")]


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    path, link = tmp_path / "answers.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)
