"""A forecast wins only if it clearly beats every baseline, which on noise it must not."""

import os

import numpy as np
import polars as pl
import pytest

import seqkit
from seqkit.data.rows import TEST, TRAIN, VALIDATION
from seqkit.recipe.loading import load_recipe
from seqkit.tasks.baselines.rivals import WithRivals, judge
from seqkit.tasks.evaluation import BestBaseline, score
from seqkit.tasks.forecasting.verdict import origin_blocks
from seqkit.tasks.predictors import FunctionPredictor
from seqkit.tasks.scores import Scores, loss_gain
from seqkit.workflows.scoring import verdict
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")

SEEDS = int(os.environ.get("NOISE_SEEDS", 1))  # for each kind of noise and shape of data
NOISE = {  # how to draw it, and its median or, for demand, its mean
    "normal": (lambda random, size: random.normal(100, 10, size), 100),
    "lognormal": (lambda random, size: random.lognormal(0, 1, size), 1),
    "heavy-tailed": (lambda random, size: random.standard_t(2, size), 0),
    "counts": (lambda random, size: random.poisson(3, size), 3),
    "mostly zero": (lambda random, size: random.poisson(4, size) * (random.random(size) < 0.3), 1.2),
    "random walk": (lambda random, size: random.normal(size=size).cumsum(axis=1), None),
}


def prepared(values, horizon, **data):
    """`values` is (series, steps). The ids have one width, so that the rows keep this order."""
    ids, steps = np.indices(values.shape).reshape(2, -1)
    rows = pl.DataFrame({"id": ids + 10_000, "step": steps, "y": values.ravel().astype(float)})
    data |= {"train": rows, "id": "id", "time": "step", "target": "y", "horizon": horizon}
    return prepare(load_recipe({"task": "forecasting", "data": data, "layers": "gru(4)"}, []).recipe)


def result_for(run, forecast, only=None):
    """Scores `forecast`, a function of the origins' rows, in the network's place."""

    def predict(examples):
        outputs = np.full((len(examples), run.task.horizon, 1, 3), np.nan)
        outputs[:, :, 0, 0] = forecast(examples.targets.starts[:, None] - 1)
        return outputs

    train = run.parts[TRAIN]
    baseline = BestBaseline(run.task, train, run.parts[VALIDATION], run.rows).fitted_on(train)
    if only:
        baseline = WithRivals(sorted(baseline.members, key=lambda one: one.name != only))
    oracle = FunctionPredictor("oracle", predict)
    return score(run.task, oracle, baseline, run.parts[TEST], run.rows, "test", 0, False).result


def oracle_wins(noise, shape, horizon, seed):
    draw, best = NOISE[noise]
    values = draw(np.random.default_rng(seed), shape)
    result = result_for(prepared(values, horizon), lambda at: values.ravel()[at] if best is None else best)
    return result["beats_baseline"] is True


@pytest.mark.parametrize("noise", NOISE)
def test_on_noise_even_the_best_forecast_is_no_win(noise):
    shapes = [((1, 700), 1), ((1, 1500), 12), ((5, 300), 6), ((60, 60), 6)]
    wins = [oracle_wins(noise, shape, horizon, seed) for shape, horizon in shapes for seed in range(SEEDS)]
    print(f"{noise}: {sum(wins)} false wins in {len(wins)}")
    assert np.mean(wins) <= 0.01


@pytest.mark.parametrize("shape", [(1, 1500), (40, 80)])
def test_a_real_lead_is_a_win(shape):
    signal, noise = np.random.default_rng(0).normal(size=(2, *shape))
    result = result_for(prepared(signal + noise, 4), lambda at: signal.ravel()[at + np.arange(1, 5)])
    assert result["beats_baseline"] is True
    assert "unbeaten" not in result


def test_beating_an_unlucky_choice_of_baseline_is_no_win():
    run = prepared(np.random.default_rng(0).lognormal(0, 1, (1, 3000)), 1)
    result = result_for(run, lambda at: 1, only="naive (last value)")
    assert result["metrics"]["mae"] < 0.8 * result["baseline"]["metrics"]["mae"]
    assert result["beats_baseline"] is None
    assert result["unbeaten"]["metrics"]["mae"] == pytest.approx(result["metrics"]["mae"], rel=0.01)
    assert verdict(result).startswith("No win is claimed")
    assert f"it has none over {result['unbeaten']['name']}" in verdict(result)
    result["unbeaten"]["metrics"]["mae"] *= 5  # a wide lead that was not sure
    assert "too few examples to show one" in verdict(result)


def test_a_model_that_is_worse_than_exponential_smoothing_does_not_win():
    random, months = np.random.default_rng(0), np.arange(72)
    level = 100 * np.exp(random.normal(0.005, 0.02, (200, 72)).cumsum(axis=1))
    season = 1 + 0.2 * np.sin(months * np.pi / 6)
    values = level * season * random.normal(1, 0.05, level.shape)
    run = prepared(values, 6)

    def forecast(at):  # it knows the season, but takes the level from the last value alone
        return values.ravel()[at] / season[at % 72] * season[at % 72 + np.arange(1, 7)]

    result = result_for(run, forecast, only="seasonal naive (12 steps)")
    assert result["beats_baseline"] is None
    assert (
        result["unbeaten"]["metrics"]["mae"] < result["metrics"]["mae"] < result["baseline"]["metrics"]["mae"]
    )


def test_a_short_window_does_not_hide_the_season_from_the_baselines():
    random = np.random.default_rng(0)
    values = np.tile(random.normal(0, 10, 12), (1, 30)) + random.normal(size=360)
    assert result_for(prepared(values, 3, window=2), lambda at: 0)["baseline"]["metrics"]["mae"] < 1.2


@pytest.mark.parametrize(("share", "expected"), [(0.995, None), (0.98, True), (1.005, False)])
def test_a_steady_lead_must_be_one_percent(share, expected):
    losses = np.random.default_rng(0).uniform(1, 2, 100)
    ours, theirs = (Scores({}, "mae", loss_gain(one), np.arange(100)) for one in (share * losses, losses))
    assert judge(ours, theirs, {"drift": theirs})["beats_baseline"] is expected


def test_blocks_are_whole_series_or_two_horizons_long_at_least():
    assert np.bincount(origin_blocks(np.repeat([3, 7], [13, 5]), 3)).tolist() == [7, 6, 5]
    assert np.bincount(origin_blocks(np.repeat(np.arange(20), 50), 1)).tolist() == [50] * 20


def test_a_stored_run_and_a_backtest_hold_a_win_to_every_baseline(train, tmp_path, monkeypatch):
    """With the last value as the choice, a network that has learned the mean beats it, but not the mean."""
    ranked = BestBaseline._ranked.func
    unlucky = property(lambda self: dict(sorted(ranked(self).items(), key=lambda item: item[0][0][0] != "n")))
    monkeypatch.setattr(BestBaseline, "_ranked", unlucky)
    old, new = (
        pl.DataFrame(
            {"id": np.repeat(np.arange(100), 40), "y": np.random.default_rng(seed).normal(size=4000)}
        )
        for seed in (0, 1)
    )
    data = {"train": old, "id": "id", "window": 12, "horizon": 4}
    training = {"epochs": 2, "learning_rate": 0.02}
    recipe = {"task": "forecasting", "data": data, "layers": "rnn(2)", "train": training}
    for result in train(recipe, tmp_path / "run").evaluate(new), seqkit.cross_validate(recipe, folds=2):
        assert result["baseline"]["name"] == "naive (last value)"
        assert result["beats_baseline"] is None
        assert result["unbeaten"]["metrics"]["mae"] < 0.85
