import numpy as np
import pytest

from seqkit.data.time.seasonality import find_seasons

STEPS = np.arange(1200)


def noise(seed, size=1200):
    return np.random.default_rng(seed).normal(size=size)


@pytest.mark.parametrize("length", [4, 7, 24, 50])
@pytest.mark.parametrize("spread", [0, 0.1, 1])
def test_a_cycle_is_found_under_noise_and_a_trend(length, spread):
    values = np.sin(2 * np.pi * STEPS / length) + 0.01 * STEPS + spread * noise(length)
    assert find_seasons([values]) == [length]


def test_a_week_is_found_above_its_days():
    values = np.sin(2 * np.pi * STEPS / 24) + (STEPS // 24 % 7 > 4) + 0.3 * noise(0)
    assert find_seasons([values]) == [24, 168]


def test_missing_values_do_not_hide_a_cycle():
    values = np.where(noise(0) > 1.3, np.nan, np.sin(2 * np.pi * STEPS / 12))
    assert find_seasons([values]) == [12]


def test_short_series_show_their_cycle_together():
    assert find_seasons([np.tile(noise(seed, 12), 4) + noise(seed + 99, 48) for seed in range(40)]) == [12]


@pytest.mark.parametrize("size", [40, 300, 1000])
@pytest.mark.parametrize("shape", [np.asarray, np.cumsum], ids=["noise", "random walk"])
def test_chance_seldom_makes_a_season(shape, size):
    assert sum(bool(find_seasons([shape(noise(seed, size))])) for seed in range(25)) <= 1


@pytest.mark.parametrize(
    "values",
    [np.full(500, 0.1), 0.1 * STEPS, STEPS**2.0, np.full(50, np.nan), np.array([1.0, 2, 1])],
    ids=["constant", "line", "curve", "empty", "short"],
)
def test_a_series_that_never_repeats_has_no_season(values):
    assert find_seasons([values]) == []
