"""Measure memory on large data, and how time and memory grow with it. Exits 1 if a bound is missed."""

import argparse
import json
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import yaml
from commands import SEQKIT, Json
from scale_data import array, recordings, sensors, shops

STOPWATCH = Path(__file__).with_name("stopwatch.py")
MAX_MIB = 1536
ARRAY_BYTES, CAP_BYTES = 4 << 30, 2 << 30
# The steps of a default training, each cut short. More epochs or test rows add time, and little memory.
BRIEFLY = {"epochs": 1, "epoch_size": 500, "last_fit": 0.3}
SCORED_ROWS = 3000

Maker = Callable[[Path], Json]
Line = tuple[list[str], bool]  # the cells, and whether the bound is met


@dataclass(frozen=True)
class Growth:
    change: str
    small: Maker
    large: Maker
    most: float = 10


def tenfold(maker: Callable[..., Json], unit: str, size: int, **fixed: object) -> Growth:
    small, large = (partial(maker, **{unit: count}, **fixed) for count in (size, 10 * size))
    return Growth(f"{size:,} to {10 * size:,}", small, large)


MEMORY = ("forecasting", "classification", "regression", "anomaly-detection")
GROWTH = {
    "rows": tenfold(sensors, "rows", 5000, task="regression"),
    "series": tenfold(shops, "series", 500),
    "classes": tenfold(recordings, "classes", 200, count=10_000, length=20),
    "length": tenfold(recordings, "length", 200, count=500),
    "one-long": Growth(
        "2,000 of 50 steps, then one of them 100,000 longer",
        partial(recordings, count=2000, length=50),
        partial(recordings, count=2000, length=50, longest=100_000),
        most=2,  # as the steps grow; padding the others would take 2,000 times as much
    ),
}


def measured(folder: Path, *command: str | Path, cap: int | None = None) -> Json | None:
    """None if the command fails. A cap counts all writable memory, touched or not, and no read-only map."""
    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (cap, cap)) if cap else None
    done = subprocess.run(
        [sys.executable, STOPWATCH, *command], cwd=folder, capture_output=True, preexec_fn=limit
    )
    if done.returncode and command[0] == SEQKIT:
        sys.exit(f"seqkit {command[1]} ended with exit status {done.returncode}:\n{done.stderr.decode()}")
    return None if done.returncode else json.loads(done.stdout)


def use(folder: Path, recipe: Json, commands: dict[str, list[str]], cap: int | None = None) -> Json:
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return {name: measured(folder, SEQKIT, name, *words, cap=cap) for name, words in commands.items()}


def every_command(file: str, scored: list[str]) -> dict[str, list[str]]:
    return {
        "check": ["recipe.yaml"],
        "train": ["recipe.yaml", "--out", "run"],
        "evaluate": ["run", *scored],
        "predict": ["run", file, "-o", "answers.csv"],
    }


def memory(task: str, folder: Path) -> Iterator[Line]:
    recipe = sensors(folder, 1_000_000, task) | {"train": BRIEFLY}
    recipe["data"]["test"] = SCORED_ROWS
    if task == "anomaly-detection":  # which forecasts from every validation row, and would take minutes
        recipe["data"]["validation"] = SCORED_ROWS
    peak = use(folder, recipe, {"train": ["recipe.yaml"]})["train"]["MiB"]
    yield [task, f"{peak:,.0f}", f"{MAX_MIB:,}"], peak <= MAX_MIB


def disk(folder: Path) -> Iterator[Line]:
    recipe = array(folder, ARRAY_BYTES) | {"train": BRIEFLY}
    loads = measured(folder, sys.executable, "-c", "import numpy; numpy.load('x.npy')", cap=CAP_BYTES)
    yield ["numpy.load", "ran, so the cap does not hold" if loads else "fails, as it must", ""], not loads
    for name, used in use(folder, recipe, every_command("x.npy", ["-o", "scored.csv"]), CAP_BYTES).items():
        yield [name, f"{used['cpu']:.1f}", f"{used['MiB']:,.0f}"], used["MiB"] < CAP_BYTES >> 20


def growth(name: str, folder: Path) -> Iterator[Line]:
    """With one network for both sizes, since the default one follows the data."""
    row, sizes, epochs = GROWTH[name], [], []
    for size, make in (("small", row.small), ("large", row.large)):
        (folder / size).mkdir()
        recipe = make(folder / size) | {
            "layers": "lstm(32) → dense",
            "train": {"epochs": 1, "batch_size": 64},
        }
        sizes.append(use(folder / size, recipe, every_command("data.csv", ["data.csv"])))
        epochs.append(pl.read_csv(folder / size / "run/history.csv")["seconds"][0])
    for command in sizes[0]:
        times, peaks = ([size[command][unit] for size in sizes] for unit in ("cpu", "MiB"))
        met = all(large <= row.most * small for small, large in (times, peaks))
        yield [name, row.change, command, grown(*times, 1), grown(*peaks, 0), f"{row.most}×"], met
    if row.most == 10:  # the steps of one long sequence cannot share a batch, and so cost more each
        cells = [name, row.change, "an epoch, by the clock", grown(*epochs, 2), "", f"{row.most}×"]
        yield cells, epochs[1] <= row.most * epochs[0]


def grown(small: float, large: float, decimals: int) -> str:
    return f"{small:,.{decimals}f} → {large:,.{decimals}f} ({large / small:.1f}×)"


TABLES: dict[tuple[str, ...], dict[str, Callable[[Path], Iterator[Line]]]] = {
    ("A million rows of 14 columns, window 200", "Peak MiB", "Bound"): {
        task: partial(memory, task) for task in MEMORY
    },
    (f"An array of {ARRAY_BYTES >> 30} GiB, capped at {CAP_BYTES >> 30} GiB", "CPU seconds", "Peak MiB"): {
        "disk": disk
    },
    ("Row", "Change", "Command", "CPU seconds", "Peak MiB", "Bound"): {
        name: partial(growth, name) for name in GROWTH
    },
}


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    names = [name for rows in TABLES.values() for name in rows]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)}; by default all")
    wanted = parser.parse_args().rows or names
    for name in set(wanted) - set(names):
        parser.error(f'unknown row "{name}". Choose from {", ".join(names)}.')
    missed = False
    for heading, rows in TABLES.items():
        if not (chosen := [rows[name] for name in rows if name in wanted]):
            continue
        show(*heading, "Met")
        show(*["---"] * (len(heading) + 1))
        for row in chosen:
            with TemporaryDirectory() as folder:
                for cells, met in row(Path(folder)):
                    show(*cells, "yes" if met else "no")
                    missed |= not met
        print()
    sys.exit(missed)


if __name__ == "__main__":
    main()
