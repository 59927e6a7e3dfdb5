"""Kills trainings at random moments, resumes them, and compares each run with an unbroken one."""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from commands import SEQKIT, seqkit

RECIPE = Path(__file__).parents[1] / "recipes" / "stress.yaml"
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
SETTINGS = {"epochs": 20, "patience": "null", "last_fit": 0.5, "epoch_size": 2000}
LAST_EPOCH = 30
POLL_SECONDS = 0.0002


class Training:
    """One run folder, and the moments at which its training can be killed."""

    def __init__(self, arguments: list[str], out: Path, chance: random.Random) -> None:
        self.arguments, self.out, self.chance = [*arguments, "--out", str(out), "--resume"], out, chance

    def kill(self, moment: str) -> bool:
        """Whether the signal came before the end."""
        before = self._written()
        with subprocess.Popen(
            [SEQKIT, *self.arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            bufsize=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # also in a background job
        ) as process:

            def wait_for(found: Callable[[Path], bool], then: float = 0) -> None:
                while process.poll() is None and not any(found(path) for path, _ in self._written() - before):
                    time.sleep(POLL_SECONDS)
                time.sleep(self.chance.uniform(0, then))

            if moment == "starting":
                time.sleep(self.chance.uniform(0, 4))
            elif moment == "training":
                wait_for(lambda path: path.suffix == ".npz", then=0.3)
            elif moment == "writing a checkpoint":
                wait_for(lambda path: path.suffix == ".partial" and any(path.parent.glob("*.npz")))
            elif moment == "exporting and scoring":
                any(line.startswith(b"epoch %d/" % LAST_EPOCH) for line in process.stderr)
                time.sleep(self.chance.uniform(0, 0.5))
            else:
                wait_for(lambda path: path.parent.name == "run", then=0.2)
            process.send_signal(self.chance.choice(SIGNALS))
            said = process.communicate()[1].decode()
        if process.returncode not in (0, 130, *(-number for number in SIGNALS)):
            sys.exit(f"Killed while {moment}, seqkit ended with status {process.returncode}:\n{said}")
        return not self.out.exists()

    def _written(self) -> set[tuple[Path, int]]:
        try:
            files = self.out.parent.glob(f".{self.out.name}.*/**/*")
            return {(path, path.stat().st_mtime_ns) for path in files}
        except FileNotFoundError:  # renamed meanwhile
            return set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default=RECIPE)
    parser.add_argument("--trainings", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, kills, same = random.Random(options.seed), Counter[str](), 0
    arguments = ["train", str(options.recipe), *(f"--set=train.{key}={to}" for key, to in SETTINGS.items())]
    with tempfile.TemporaryDirectory() as folder:
        unbroken = Path(folder, "unbroken")
        seqkit(*arguments, "--out", unbroken)
        for number in range(options.trainings):
            training = Training(arguments, Path(folder, f"killed-{number}"), chance)
            early = chance.sample(["starting", *["training", "writing a checkpoint"] * 3], 7)
            for moment in [*early, "exporting and scoring", "writing the run", "writing the run"]:
                kills[moment] += training.kill(moment)
            seqkit(*training.arguments)
            same += all(
                (training.out / file.name).read_bytes() == file.read_bytes()
                for pattern in ("*.onnx", "metrics.json")
                for file in unbroken.glob(pattern)
            )
    print("| Killed while | Times |\n|---|---|")
    for moment, count in kills.items():
        print(f"| {moment} | {count} |")
    print(f"\n{same} of {options.trainings} runs have the unbroken run's graphs and scores, byte for byte.")
    sys.exit(same < options.trainings)


if __name__ == "__main__":
    main()
