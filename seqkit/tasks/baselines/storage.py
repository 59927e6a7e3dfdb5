"""A baseline as one .npz file of plain arrays."""

from io import BytesIO
from pathlib import Path

import numpy as np

from seqkit.tasks.anomalies.baselines import RidgeAlarm
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.baselines.linear import BagOfWords, Constant, SummaryModel
from seqkit.tasks.forecasting.baselines.naive import SeasonalNaive
from seqkit.tasks.forecasting.baselines.window_ridge import WindowRidge
from seqkit.tasks.generation.baselines import NGrams
from seqkit.tasks.seq2seq.baselines import TokenForToken, TypicalText
from seqkit.tasks.tagging.baselines import CommonTag, SpellingModel, StepModel

# Run folders hold these names and those of the classes' fields, so neither may change.
KINDS: dict[str, type[Baseline]] = {
    "constant": Constant,
    "summary": SummaryModel,
    "bag-of-words": BagOfWords,
    "seasonal-naive": SeasonalNaive,
    "window-ridge": WindowRidge,
    "ridge-alarm": RidgeAlarm,
    "ngrams": NGrams,
    "common-tag": CommonTag,
    "spelling-model": SpellingModel,
    "step-model": StepModel,
    "typical-text": TypicalText,
    "token-for-token": TokenForToken,
}


def save_baseline(baseline: Baseline, path: Path) -> None:
    kind = {cls: kind for kind, cls in KINDS.items()}[type(baseline)]
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, kind=kind, **vars(baseline))


def load_baseline(path: Path | BytesIO) -> Baseline:
    """Raises ValueError for a file that holds no baseline known to this version."""
    with np.load(path, allow_pickle=False) as file:
        fields = {name: array if array.ndim else array.item() for name, array in file.items()}
    kind = fields.pop("kind", None)
    try:
        return KINDS[kind](**fields)
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} holds no baseline that this version can read (kind: {kind})") from error
