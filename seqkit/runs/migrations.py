"""Brings a run of an earlier format up to the current one, in memory, as it is opened.

No other module knows of earlier formats.
"""

from typing import Any

Manifest = dict[str, Any]


def migrate(manifest: Manifest, files: dict[str, bytes]) -> None:
    """Changes the verified manifest and files in place."""
    if manifest["format"] == 1:
        _from_format_1(manifest, files)


def _from_format_1(manifest: Manifest, files: dict[str, bytes]) -> None:
    manifest["format"] = 2
