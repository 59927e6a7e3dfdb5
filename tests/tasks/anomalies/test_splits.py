from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from seqkit.data.dataset import load_dataset
from seqkit.recipe.keys import Data
from seqkit.tasks.anomalies.task import AnomalyDetection


@pytest.mark.parametrize("dated", [True, False])
def test_machines_recorded_one_after_another_each_keep_their_start_for_training(tmp_path, dated):
    rows = pl.DataFrame({"machine": np.repeat(list("abcdefgh"), 200), "load": np.sin(np.arange(1600))})
    times = pl.Series("time", [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(1600)])
    (rows.with_columns(times) if dated else rows).write_csv(tmp_path / "machines.csv")
    keys = Data(train=tmp_path / "machines.csv", id="machine", validation=0.2, test=0.1)
    parts = load_dataset(keys, AnomalyDetection.task_layout).rows.part
    assert parts.tolist() == ([0] * 140 + [1] * 40 + [2] * 20) * 8
