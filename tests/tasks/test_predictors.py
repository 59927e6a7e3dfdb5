"""A network, a baseline and a blend predict through one interface."""

import numpy as np
import pytest

from seqkit.data.dataset import read_rows
from seqkit.data.spans import Examples, Spans
from seqkit.runs.folder import RunFolder
from seqkit.tasks import predictors
from seqkit.tasks.options import PredictOptions
from seqkit.tasks.predictors import Blend, CachedPredictor, FunctionPredictor

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")


def opened(trained, name):
    run, toy = trained(name)
    folder = RunFolder.open(run.path)
    return folder, read_rows(toy.data, folder.task.schema, with_targets=True)


def test_a_baseline_gives_the_same_table_as_the_network(trained, task):
    run, rows = opened(trained, task)
    examples = run.task.examples(rows)[0][:40]
    tables = [lambda model: run.task.predictions_with_targets(model, examples, rows)]
    if task != "text-generation":  # sampling needs the network
        tables.append(lambda model: run.task.predict(model, rows, PredictOptions()))
    for table in tables:
        ours, theirs = table(run.predictor), table(run.baseline)
        assert (ours.columns, ours.height) == (theirs.columns, theirs.height)
        assert not ours.equals(theirs)


@pytest.mark.parametrize(
    ("name", "column"),
    [("classification", "probability_falling"), ("regression", "prediction"), ("forecasting", "units")],
)
def test_a_blend_predicts_the_weighted_mean_of_its_members(trained, name, column):
    run, rows = opened(trained, name)
    members = run.predictor, FunctionPredictor("baseline", run.baseline)  # on the window, as in a blend
    network, baseline, blend = (
        run.task.predict(model, rows, PredictOptions()) for model in (*members, Blend(members, [3, 1]))
    )
    assert blend.columns == network.columns
    np.testing.assert_allclose(blend[column], 0.75 * network[column] + 0.25 * baseline[column], atol=1e-4)


def test_a_baselines_forecast_has_no_interval(trained):
    run, rows = opened(trained, "forecasting")
    forecast = run.task.predict(run.baseline, rows, PredictOptions())
    assert [forecast[name].count() for name in ("units", "units_lower", "units_upper")] == [14, 0, 0]


@pytest.mark.parametrize("by_step", [False, True])
def test_the_cache_predicts_each_example_once_until_it_is_full(by_step, monkeypatch):
    examples, sizes = Examples.of(Spans.packed(np.arange(15.0), np.arange(1, 6))), []

    def predict(some):
        return some.main.values[some.main.steps() if by_step else some.main.starts]

    cached = CachedPredictor(FunctionPredictor("", lambda some: sizes.append(len(some)) or predict(some)))
    for places in ([3, 1], [1, 2, 0, 3], [2, 3], [4, 0], [4, 0]):
        some = examples[np.array(places)]
        assert cached(some).tolist() == predict(some).tolist()
        if places == [2, 3]:
            monkeypatch.setattr(predictors, "MAX_CACHED_BYTES", 1)
    assert sizes == [2, 2, 2, 2]
