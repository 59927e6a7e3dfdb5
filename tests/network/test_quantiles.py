"""From a grid of quantiles to the graph's outputs."""

import numpy as np
from scipy.stats import norm

from seqkit.data.spans import INPUTS
from seqkit.network.quantiles import forecast_outputs
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.tasks.heads import Quantiles


def test_calibration_keeps_quantiles_of_zero_exactly_zero():
    """A lower end of 1e-8 would put every day without a sale outside the interval."""
    scores = norm.ppf(LEVELS)
    sizes = np.random.default_rng(0).uniform(0.1, 5, (50, 4, 1, 1))
    grid = (np.maximum(scores + 0.3, 0) * sizes).astype("float32")  # 0 up to the level 0.3
    calibration = [list(scores * 0.9), list(scores * 1.1)]
    spec = Quantiles(3, 4, "squared", [1.0], [True], 1.0, grid=True, calibration=calibration)
    outputs = np.asarray(forecast_outputs(spec, {INPUTS: np.ones((50, 3, 1), "float32")}, grid)["outputs"])
    assert (outputs[..., 1] == 0).all()
    np.testing.assert_allclose(outputs[..., 0], 0.3 * sizes[..., 0], rtol=1e-5)
