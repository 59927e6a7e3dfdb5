"""Stops `make install` where a dependency has no wheel. It must run on any Python 3."""

import platform
import sys

PYTHONS = ("3.11", "3.12", "3.13")
PLATFORMS = "Linux with glibc 2.28 or newer (x86-64 or Arm), macOS 14 or newer on Arm, or Windows on x86-64"


def numbers(version):
    return tuple(int(part) for part in version.split(".")[:2] if part)


def problem():
    python = ".".join(platform.python_version_tuple()[:2])
    if python not in PYTHONS:
        return (
            f"seqkit needs Python {PYTHONS[0]} to {PYTHONS[-1]}, and this is {python}. "
            f"Name another: make PYTHON=python{PYTHONS[-1]} ..."
        )
    system, machine, (libc, libc_version) = platform.system(), platform.machine(), platform.libc_ver()
    supported = {
        "Linux": machine in ("x86_64", "aarch64") and libc == "glibc" and numbers(libc_version) >= (2, 28),
        "Darwin": machine == "arm64" and numbers(platform.mac_ver()[0]) >= (14,),
        "Windows": machine == "AMD64",
    }
    return None if supported.get(system) else f"seqkit needs {PLATFORMS}, and this is {platform.platform()}."


if __name__ == "__main__":
    sys.exit(problem())
