"""Calling seqkit as a user does."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

SEQKIT = Path(sys.executable).with_name("seqkit")

Json = dict[str, Any]


def seqkit(*arguments: str | Path) -> bytes:
    result = subprocess.run([SEQKIT, *arguments], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"seqkit {arguments[0]} {arguments[1]} ended with exit status {result.returncode}.")
    return result.stdout


def train(recipe: Path, run: Path, settings: list[str], *options: str) -> Json:
    start = time.perf_counter()
    output = seqkit(
        "train", recipe, "--out", run, "--json", *options, *(f"--set={pair}" for pair in settings)
    )
    return json.loads(output) | {"seconds": time.perf_counter() - start}
