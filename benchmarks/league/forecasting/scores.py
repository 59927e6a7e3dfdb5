"""The scores of quantile forecasts."""

import numpy as np

DECILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
LEVELS = [0.05, *DECILES, 0.95]


def naive_error(history: np.ndarray, seasons: list[int]) -> float:
    """Return MASE's denominator: the mean change over the shortest season, or else over one step."""
    for lag in [*seasons[:1], 1]:
        changes = np.abs(history[lag:] - history[:-lag])
        if np.nansum(changes) > 0:
            return float(np.nanmean(changes))
    return np.nan


def score(quantiles: np.ndarray, truth: np.ndarray, scale: np.ndarray) -> dict[str, float]:
    """Score (cases, horizon, LEVELS) against (cases, horizon), which is NaN where it is unknown."""
    if not np.isfinite(quantiles).all():  # or the means below would skip it, as they skip a gap
        raise SystemExit("a forecast is missing or not finite.")
    errors = (truth[..., None] - quantiles[..., 1:-1]) / scale[:, None, None]
    losses = 2 * np.maximum(errors * DECILES, errors * (np.array(DECILES) - 1))
    by_level = np.nanmean(losses, axis=1).mean(axis=0)
    inside = (quantiles[..., 0] <= truth) & (truth <= quantiles[..., -1])
    return {
        "mase": float(by_level[DECILES.index(0.5)]),
        "quantile_loss": float(by_level.mean()),
        "coverage": float(100 * inside[~np.isnan(truth)].mean()),
    }
