"""Pretrain the forecaster on synthetic series, and write it into the package. Run it again to resume."""

import argparse
import time
from pathlib import Path

from seqkit.pretrained.forecaster.files import FOLDER
from seqkit.workflows import tensorflow_setup

CHECKPOINTS = Path(__file__).resolve().parents[1] / ".pretrain"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=26_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=FOLDER, help="the folder for the weights and graphs")
    parser.add_argument("--checkpoints", type=Path, default=CHECKPOINTS, help="the folder to resume from")
    options = parser.parse_args()
    for folder in (options.output, options.checkpoints):
        folder.mkdir(parents=True, exist_ok=True)
    checkpoint = options.checkpoints / f"seed-{options.seed}-steps-{options.steps}.npz"
    started, tensorflow_setup.owns_process = time.monotonic(), True
    with tensorflow_setup.using_tensorflow(verbose=False):
        from seqkit.network.forecaster.shipping import write_forecaster
        from seqkit.training.pretrain import Pretraining

        pretraining = Pretraining(options.seed, options.steps, checkpoint)
        for done, loss in pretraining.run():
            minutes = (time.monotonic() - started) / 60
            print(f"step {done:,} of {options.steps:,}: loss {loss:.4f}, {minutes:.1f} min", flush=True)
        write_forecaster(pretraining.forecaster, options.output)
    print(f"Wrote the forecaster to {options.output}")


if __name__ == "__main__":
    main()
