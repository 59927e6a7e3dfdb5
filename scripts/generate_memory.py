"""Write data/memory.csv.gz, from a fixed seed. Usage: generate_memory.py"""

import gzip
from pathlib import Path

import numpy as np

FILE = Path(__file__).resolve().parents[1] / "data" / "memory.csv.gz"
LETTERS = list("abcdefgh")
GAP = 300  # the steps that follow the answer
MOST_BEFORE = 10  # were the answer always first, an rnn could lock on to it and need no gate


def main() -> None:
    random = np.random.default_rng(0)
    gaps = {
        # Short examples teach the rule, and longer ones stretch it.
        "train": np.geomspace(1, GAP, 2500).round().astype(int),
        "validation": np.full(100, GAP),
        "test": np.full(300, GAP),
    }
    lines = ["letters,starred,part"]
    for part, of_part in gaps.items():
        for gap in of_part:
            before = "".join(random.choice(LETTERS, random.integers(MOST_BEFORE + 1)))
            answer = random.choice(LETTERS)
            after = "".join(random.choice([*LETTERS, "*"], gap))  # more stars, or counting pairs would do
            lines.append(f"{before}*{answer}{after},{answer},{part}")
    FILE.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))


if __name__ == "__main__":
    main()
