"""The files that `make pretrain` writes into the package."""

from pathlib import Path

FOLDER = Path(__file__).parent
WEIGHTS = FOLDER / "weights.npz"
