"""Two runs' stored draws give the verdict that their predictions would."""

import numpy as np
import pytest

from seqkit.runs.bootstrap import is_significantly_better, load_draws, save_draws
from seqkit.tasks.scores import Scores, loss_gain

LOSSES = np.random.default_rng(0).uniform(1, 100, 600)
NOISE = np.random.default_rng(1).normal(size=600)


@pytest.fixture
def stored(tmp_path):
    def draws(losses, window):
        save_draws(Scores({}, "mae", loss_gain(losses), np.arange(600) // window), tmp_path / "draws.npz")
        return load_draws((tmp_path / "draws.npz").read_bytes())

    return draws


@pytest.mark.parametrize("window", [10, 25], ids=["the same blocks", "other blocks"])
def test_a_small_steady_lead_is_real_and_a_noisy_one_is_not(stored, window):
    best = stored(LOSSES, 10)
    assert is_significantly_better(best, stored(LOSSES + 0.5 + NOISE, window)) is True
    assert is_significantly_better(best, stored(LOSSES + 0.5 + 30 * (NOISE - NOISE.mean()), window)) is False


def test_a_few_blocks_that_differ_are_not_paired(stored):
    assert is_significantly_better(stored(LOSSES, 10), stored(LOSSES + 1, 100)) is None
