"""Where seqkit installs, and with which libraries."""

import platform
import runpy
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from seqkit.errors import UserError
from seqkit.formats.registry import read
from seqkit.formats.table import ReadOptions

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED = {one.name: one for one in map(Requirement, PROJECT["dependencies"])}
CHECK = runpy.run_path(str(ROOT / "scripts" / "check_platform.py"))


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.13", "3.14"])
def test_make_and_pip_take_the_same_pythons(monkeypatch, python):
    monkeypatch.setattr(platform, "python_version_tuple", lambda: (*python.split("."), "0"))
    assert (CHECK["problem"]() is None) == (python in SpecifierSet(PROJECT["requires-python"]))


@pytest.mark.parametrize(
    ("system", "machine", "version", "supported"),
    [
        ("Linux", "aarch64", "2.28", True),
        ("Linux", "x86_64", "2.17", False),
        ("Linux", "x86_64", "", False),
        ("Darwin", "arm64", "14.1", True),
        ("Darwin", "arm64", "13.6", False),
        ("Darwin", "x86_64", "15.0", False),
        ("Windows", "AMD64", "", True),
        ("Windows", "ARM64", "", False),
    ],
)
def test_make_refuses_a_platform_without_wheels(monkeypatch, system, machine, version, supported):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if version else "", version))
    monkeypatch.setattr(platform, "mac_ver", lambda: (version, (), machine))
    monkeypatch.setattr(platform, "platform", lambda: system)
    assert (CHECK["problem"]() is None) == supported


@pytest.mark.parametrize("name", ["keras", "tensorflow", "numba", "llvmlite"])
def test_libraries_whose_internals_are_used_keep_to_the_tested_minor_version(name):
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    tested = Version(dict(line.split("==") for line in lines if "==" in line)[name])
    near = [f"{tested.major}.{tested.minor - 1}.9", tested, f"{tested.major}.{tested.minor + 1}"]
    assert [version in REQUIRED[name].specifier for version in near] == [False, True, False]


def test_linux_on_arm_goes_without_mat_io_and_is_told_what_to_do(monkeypatch, tmp_path):
    places = [("linux", "aarch64"), ("linux", "x86_64"), ("darwin", "arm64")]
    marker = REQUIRED["mat-io"].marker
    wanted = [marker.evaluate({"sys_platform": system, "platform_machine": cpu}) for system, cpu in places]
    assert wanted == [False, True, True]
    monkeypatch.setitem(sys.modules, "matio", None)
    (tmp_path / "a.mat").write_bytes(b"MATLAB 5.0 MAT-file")
    with pytest.raises(UserError, match="needs mat-io"):
        read(tmp_path / "a.mat", ReadOptions())
