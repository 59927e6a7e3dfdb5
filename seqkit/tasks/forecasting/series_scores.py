"""The scores of each series, beside the baseline's."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from seqkit.tasks.forecasting.metrics import METRICS
from seqkit.tasks.forecasting.point_errors import TERMS, from_totals
from seqkit.tasks.prediction_table import joined
from seqkit.tasks.scores import Scores, SeriesTotals


def series_scores(network: Sequence[Scores], baseline: Sequence[Scores]) -> pl.DataFrame | None:
    """Returns a row for each series and target, pooled over the folds given. Only forecasts have any."""
    ours, theirs = ([fold.by_series for fold in folds if fold.by_series] for folds in (network, baseline))
    if not ours:
        return None
    pooled = _pooled(ours)
    columns = [pl.Series("values", pooled.counts[0].astype(np.int64)), *_metric_columns(pooled)]
    columns += [
        column.alias(f"baseline_{column.name}")
        for column in _metric_columns(_pooled(theirs))
        if column.name in TERMS  # a baseline has no interval to score
    ]
    return joined(pooled.keys.get_columns(), columns).filter(pooled.counts[0] > 0)


def _pooled(folds: list[SeriesTotals]) -> SeriesTotals:
    """Adds up the totals of equal keys. One fold has several if a series comes from two files."""
    keys = pl.concat([fold.keys for fold in folds])
    first = keys.with_row_index(" row").select(pl.col(" row").min().over(keys.columns)).to_series().to_numpy()
    kept, group = np.unique(first, return_inverse=True)
    sums, counts = (
        np.array([np.bincount(group, term) for term in np.concatenate(parts, axis=1)])
        for parts in ([fold.sums for fold in folds], [fold.counts for fold in folds])
    )
    return SeriesTotals(keys[kept], sums, counts)


def _metric_columns(totals: SeriesTotals) -> list[pl.Series]:
    values = map(from_totals, METRICS, totals.sums, totals.counts)
    return [
        pl.Series(name, np.where(np.isfinite(column), column, np.nan).astype(np.float32), nan_to_null=True)
        for name, column in zip(METRICS, values, strict=True)
    ]
