import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from seqkit.runs import graph
from seqkit.runs.folder import RunFolder
from seqkit.workflows.evaluate import evaluate


def test_forecasts_of_many_series_are_made_in_bounded_batches(train, tmp_path, monkeypatch):
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 4, 9), eager=True).alias("day")
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(100, 10))).with_columns(days)
    keys = {"task": "forecasting", "data": {"train": rows, "window": 8}, "layers": "rnn(2) → dense"}
    run = RunFolder.open(train(keys | {"train": {"epochs": 1}}, tmp_path / "run").path)
    whole, sizes, run_session = (
        evaluate(run, rows, with_predictions=True).predictions,
        [],
        run.graph.session.run,
    )

    def counting(outputs, feed):
        sizes.append(feed["inputs"].size)
        return run_session(outputs, feed)

    monkeypatch.setattr(graph, "MAX_SERIES_STEPS", 250)
    monkeypatch.setattr(run.graph.session, "run", counting)
    assert_frame_equal(evaluate(run, rows, with_predictions=True).predictions, whole, abs_tol=1e-5)
    assert max(sizes) == 3 * 8 * 10
