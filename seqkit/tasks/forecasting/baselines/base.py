"""What the baselines of forecasting share."""

from abc import abstractmethod

import numpy as np

from seqkit.data.spans import Array, Examples, Spans
from seqkit.tasks.baselines.base import Baseline


class ForecastBaseline(Baseline):
    @abstractmethod
    def forecast(self, examples: Examples) -> Array:
        """Returns (examples, horizon, targets)."""

    def __call__(self, examples: Examples) -> Array:
        """Returns forecasts in the head's form, with NaN for the interval's bounds."""
        forecasts = self.forecast(examples)
        outputs = np.full((*forecasts.shape, 3), np.nan, forecasts.dtype)
        outputs[..., 0] = forecasts
        return outputs


def last_steps(spans: Spans, count: int) -> Array:
    """Returns the (spans, count) indices of each span's last steps. A short span repeats its first."""
    steps: Array = (spans.starts + spans.lengths)[:, None] + np.arange(-count, 0)
    return steps.clip(min=spans.starts[:, None])


def aligned(seasons: list[int]) -> list[int]:
    """Cuts a longer season to whole short ones: 364 days ago is last year, on the same weekday."""
    return [season - season % seasons[0] for season in seasons]
