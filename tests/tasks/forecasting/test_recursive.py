"""Past the network's horizon, the quantiles are those of the process, where the network knows it exactly."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from seqkit.data.rows import Rows
from seqkit.data.spans import Examples
from seqkit.data.time.horizon import Horizon
from seqkit.tasks.forecasting.grid import FORECAST, HIGH, LOWER, SCORES, UPPER, from_distribution
from seqkit.tasks.forecasting.recursive import Recursion


@pytest.mark.parametrize("reach", [1, 6])
@pytest.mark.parametrize("memory", [0, 0.7, 1], ids=["noise", "autoregression", "random walk"])
def test_the_interval_widens_as_the_process_does(memory, reach):
    steps = np.arange(1, 19)
    pull, spread = memory**steps, np.sqrt(np.cumsum(memory ** (2 * steps - 2)))

    def model(examples):
        centre = examples.main.padded()[:, -1:] * pull[:reach, None]
        return from_distribution(centre[..., None] + spread[:reach, None, None] * np.append(SCORES, 0))

    def windows(rows, ends, future):
        return Examples.of(rows.histories(rows.frame.select("y").to_numpy())[ends].last(1))

    rows, ends = Rows(pl.DataFrame({"y": [0.0, 5.0]}), np.array([True, False]), ""), np.array([1])
    schema, horizon = SimpleNamespace(targets=["y"]), Horizon(pl.DataFrame({"step": steps}), len(steps), "")
    outputs = Recursion(model, windows, schema, 1, reach, rows, ends, horizon)(windows(rows, ends, None))[
        0, :, 0
    ]
    np.testing.assert_allclose((outputs[:, FORECAST] - 5 * pull) / spread, 0, atol=0.15)
    widths = (outputs[:, UPPER] - outputs[:, LOWER]) / (2 * SCORES[HIGH] * spread)
    np.testing.assert_allclose(widths, 1, atol=0.25)  # the sampling error of so few paths
    assert widths.mean() == pytest.approx(1, abs=0.1)
