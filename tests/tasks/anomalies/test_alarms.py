import numpy as np
import polars as pl
import pytest

from seqkit.tasks.anomalies import alarms

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")


def test_scores_do_not_depend_on_the_pieces_that_rows_are_taken_in(trained, monkeypatch):
    run, _ = trained("anomaly-detection")
    random, hours = np.random.default_rng(0), np.arange(6000)
    flow = 10 + 3 * np.sin(2 * np.pi * hours / 24) + random.normal(0, 0.2, len(hours)) + 4 * (hours % 130 < 9)
    times = np.datetime64("2024-01-01", "us") + (hours + 50 * (hours > 2500)).astype("timedelta64[h]")
    frame = pl.DataFrame({"pump": "small", "time": times, "flow": np.where(hours % 410 < 30, np.nan, flow)})
    whole = run.predict(frame)["score"].to_numpy()
    monkeypatch.setattr(alarms, "READINGS_CHUNK", 1)
    assert run.predict(frame)["score"].to_numpy() == pytest.approx(whole, abs=1e-5)
