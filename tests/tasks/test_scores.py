"""Metrics against values worked by hand, and the verdict that is drawn from them."""

import math

import numpy as np
import polars as pl
import pytest

from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.recipe.loading import load_recipe
from seqkit.tasks.forecasting.grid import from_distribution
from seqkit.tasks.scores import Scores, beats, contiguous_blocks, loss_gain
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")


@pytest.fixture
def score(tmp_path):
    """Scores the given outputs on the last `test` rows of a table, as if a network had given them."""

    def scored(task, columns, test, outputs, **data):
        rows = pl.DataFrame(columns)
        rows[:-test].write_csv(tmp_path / "train.csv")
        rows[-test:].write_csv(tmp_path / "test.csv")
        data |= {"train": tmp_path / "train.csv", "validation": 0, "test": tmp_path / "test.csv"}
        prepared = prepare(load_recipe({"task": task, "data": data, "adapter": {"min_count": 1}}).recipe)
        return prepared.task.score(lambda _: np.array(outputs, float), prepared.parts[-1], prepared.rows)

    return scored


def test_classification_metrics_take_the_rarer_class_as_positive(score):
    columns = {
        "text": list("abcdefgh"),
        "label": ["ill", "well", "well", "ill", "well", "ill", "well", "well"],
    }
    outputs = [[chance, 1 - chance] for chance in (0.9, 0.6, 0.4, 0.2, 0.1)]
    assert score("classification", columns, 5, outputs, target="label").metrics == pytest.approx(
        {
            "accuracy": 3 / 5,
            "macro_f1": (1 / 2 + 2 / 3) / 2,
            "auc": 5 / 6,
            "average_precision": (1 + 2 / 3) / 2,
        }
    )


def test_auc_is_undefined_when_only_one_class_is_scored(score):
    columns = {"text": list("abcd"), "label": ["ill", "well", "well", "well"]}
    metrics = score("classification", columns, 2, [[0.1, 0.9], [0.8, 0.2]], target="label").metrics
    assert (metrics["accuracy"], metrics["auc"], metrics["average_precision"]) == (0.5, None, None)


def test_a_label_that_training_never_saw_counts_as_wrong(score):
    columns = {"text": list("abcd"), "label": ["ill", "well", "well", "new"]}
    assert score("classification", columns, 2, [[0, 1], [0, 1]], target="label").metrics["accuracy"] == 0.5


def test_regression_metrics(score):
    scores = score(
        "regression", {"text": list("abcde"), "y": [9, 7, 1, 2, 6]}, 3, [[2], [2], [3]], target="y"
    )
    assert scores.metrics == pytest.approx({"rmse": math.sqrt(10 / 3), "mae": 4 / 3, "r2": 1 - 10 / 14})


def test_several_targets_are_pooled_and_missing_ones_left_out(score):
    columns = {"text": list("abcd"), "y": [9, 7, 1, 3], "z": [5, 8, 4, None]}
    scores = score("regression", columns, 2, [[2, 8], [4, 100]], target=["y", "z"])
    assert scores.metrics["mae"] == pytest.approx((1 + 1 + 4) / 3)
    assert scores.details["by_target"] == {
        "y": {"rmse": 1, "mae": 1, "r2": 0},
        "z": {"rmse": 4, "mae": 4, "r2": None},
    }


def test_forecast_metrics(score):
    history = [0, 2, 4, 6, 8, 10]  # the naive forecast has been off by 2
    outputs = [[[[9, 8, 13]], [[20, 17, 21]]]]  # each step's forecast, lower end and upper end
    scores = score("forecasting", {"y": [*history, 12, 16]}, 2, outputs, horizon=2, window=2)
    errors = {"mae": 3.5, "rmse": math.sqrt(12.5), "smape": 100 * (3 / 21 + 4 / 36), "mase": 1.75}
    errors |= {"rmsse": math.sqrt(12.5 / 4), "wape": 7 / 28, "bias": 1 / 28}
    assert scores.metrics == pytest.approx(errors | {"coverage": 0.5, "quantile_loss": None})


def test_the_quantile_loss_is_twice_the_mean_pinball_loss_of_the_deciles(score):
    outputs = from_distribution(np.array([[[[*(10 * level for level in LEVELS), 5]]]]))  # deciles of 1 to 9
    scores = score("forecasting", {"y": [0, 2, 4, 6, 8, 10, 3]}, 1, outputs, window=2)
    pinball = 0.1 * 2 + 0.2 * 1 + 0.6 * 1 + 0.5 * 2 + 0.4 * 3 + 0.3 * 4 + 0.2 * 5 + 0.1 * 6
    assert scores.metrics["quantile_loss"] == pytest.approx(2 * pinball / 9)


@pytest.mark.parametrize(
    ("count", "inside", "lower", "said"),
    [
        (400, 360, -1, ""),
        (400, 280, -1, "held 70% of the scored values, so they and the quantiles are too narrow"),
        (400, 400, -1, "held 100% of the scored values, so they and the quantiles are wider"),
        (400, 400, 0, ""),  # no interval could leave out a tenth of values that are all alike
        (4, 2, -1, ""),
        (4, 4, -1, ""),
    ],
)
def test_coverage_far_from_the_promise_is_called_out(score, count, inside, lower, said):
    outputs = [[[[0, lower, 1]]]] * inside + [[[[3, 2, 4]]]] * (count - inside)
    scores = score("forecasting", {"y": [1.0, 2, 3, 4, 5, 6] + [0] * count}, count, outputs, window=2)
    remarks = [remark for remark in scores.remarks if "intervals" in remark]
    assert [said in remark for remark in remarks] == [True] * bool(said)


def without_interval(*steps):
    return [[[[step, np.nan, np.nan]] for step in steps]]


def test_each_step_ahead_has_its_own_scores(score):
    outputs = without_interval(9, 20)
    scores = score("forecasting", {"y": [0, 2, 4, 6, 8, 10, 12, 16]}, 2, outputs, horizon=2, window=2)
    assert [(one["step"], one["mae"]) for one in scores.details["by_step"]] == [(1, 3), (2, 4)]
    assert scores.details["naive_mae"] == (2 + 6) / 2


@pytest.mark.parametrize(
    ("forecast", "copies"), [([10.1, 9.9], True), ([12, 16], False), ([5, 30], False)], ids=str
)
def test_only_a_forecast_that_repeats_the_last_value_is_called_out(score, forecast, copies):
    outputs = without_interval(*forecast)
    scores = score("forecasting", {"y": [0, 2, 4, 6, 8, 10, 12, 16]}, 2, outputs, horizon=2, window=2)
    assert any("merely repeat the last value" in remark for remark in scores.remarks) == copies


def test_a_flat_history_has_no_mase_and_zero_for_zero_is_no_error(score):
    metrics = score("forecasting", {"y": [0.0] * 8}, 1, without_interval(0), window=2).metrics
    assert metrics == {"mae": 0, "rmse": 0, "smape": 0} | dict.fromkeys(
        ["mase", "rmsse", "wape", "bias", "coverage", "quantile_loss"]
    )


def test_rmsse_is_scaled_from_the_first_sale_on(score):
    scores = score("forecasting", {"y": [0, 0, 0, 3, 0, 4, 0]}, 1, without_interval(5), window=2)
    assert scores.metrics["rmsse"] == pytest.approx(math.sqrt(25 / ((9 + 16) / 2)))


def test_text_loss_is_per_token_and_counts_the_end_of_each_line(score):
    scores = score("text-generation", {"text": ["abc", "cab", "a", "bc"]}, 2, [4, 6], tokens="characters")
    assert scores.metrics == pytest.approx({"loss": 10 / 5, "perplexity": math.exp(2)})


def losing(losses, blocks=None):
    blocks = np.arange(len(losses)) if blocks is None else blocks
    return Scores({}, "mae", loss_gain(np.array(losses, float)), blocks)


def test_a_small_but_steady_lead_is_a_win_for_one_and_a_loss_for_the_other():
    random = np.random.default_rng(0)
    worse = random.uniform(1, 100, 5000)
    better = worse - random.normal(0.1, 0.5, 5000)
    assert beats(losing(better), losing(worse)) is True
    assert beats(losing(worse), losing(better)) is False


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([0, 1] * 24 + [0, 0], [1, 0] * 25),
        ([0] * 50, [0] * 50),
        ([0], [9]),
        ([0] * 4, [1] * 4),
    ],
    ids=["a slight lead", "a tie", "one example", "four examples"],
)
def test_what_chance_could_give_is_too_close_to_tell(ours, theirs):
    assert beats(losing(ours), losing(theirs)) is None


def test_overlapping_windows_are_not_counted_as_independent():
    ours, theirs = np.repeat([0, 3, 0, 3, 0, 3], 50), np.full(300, 2)
    blocks = contiguous_blocks(np.zeros(300, int), overlap=50)
    assert beats(losing(ours), losing(theirs)) is True
    assert beats(losing(ours, blocks), losing(theirs, blocks)) is None


def test_no_block_spans_two_sequences():
    assert contiguous_blocks(np.array([0, 0, 0, 1, 1]), overlap=2).tolist() == [0, 0, 1, 2, 2]


def test_one_wild_error_does_not_hide_a_loss_on_every_example():
    ours, theirs = (
        Scores({}, "rmse", loss_gain(errors), np.arange(40))
        for errors in (np.r_[500, np.ones(39)], np.zeros(40))
    )
    assert beats(ours, theirs) is False
