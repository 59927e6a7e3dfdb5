"""Anomaly detection metrics: precision, recall and F1 against the known anomalies, step by step."""

import numpy as np
import polars as pl

from seqkit.data.leakage.anomaly_labels import ANOMALY_LABELS
from seqkit.data.rows import POSITION, Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.errors import UserError, quoted
from seqkit.tasks.scores import Scores, defined, loss_gain, match_gains, poolable

LABEL_VALUES = {
    **dict.fromkeys(["0", "0.0", "false", "no", "normal"], False),
    **dict.fromkeys(["1", "1.0", "true", "yes", "anomaly"], True),
}


def known_anomalies(rows: Rows, schema: Schema) -> pl.Series:
    """Returns whether each row is a known anomaly, or null where it has no label."""
    names = [name for name in (*schema.targets, ANOMALY_LABELS) if name in rows.frame.columns]
    if not names:
        return pl.repeat(None, len(rows), dtype=pl.Boolean, eager=True)
    words = rows.frame.select(pl.coalesce(names)).to_series()
    known = words.str.to_lowercase().replace_strict(LABEL_VALUES, default=None, return_dtype=pl.Boolean)
    for row in (known.is_null() & words.is_not_null()).arg_true().head(1):
        raise UserError(
            f"found {quoted(words[row])} in row {rows.frame[POSITION][row] + 1:,}, but data.target marks "
            "known anomalies. Write 0 or 1, true or false, yes or no, normal or anomaly, or leave it empty. "
            "A column to watch belongs under data.inputs.",
            rows.source,
            column=next(iter(schema.targets), None),
        )
    return known


@poolable
def score_alarms(flagged: Array, errors: Array, known: pl.Series, *, blocks: Array) -> Scores:
    """Scores each step alone, with no point adjustment: one alarm does not detect a whole long anomaly."""
    actual, labelled = known.fill_null(False).to_numpy(), known.is_not_null().to_numpy()
    alarms, hits = flagged & labelled, flagged & actual
    with np.errstate(invalid="ignore"):
        metrics = {
            "precision": defined(hits.sum() / alarms.sum()),
            "recall": defined(hits.sum() / actual.sum()),
            "f1": defined(2 * hits.sum() / (alarms.sum() + actual.sum())) if actual.any() else None,
            "mae": defined(np.nansum(errors) / np.count_nonzero(~np.isnan(errors))),
            "flagged": defined(flagged.mean()),
        }
    gains = match_gains(hits, alarms, actual) | {"mae": loss_gain(np.nansum(errors, axis=1))}
    if actual.any():
        return Scores(metrics, "f1", gains["f1"], blocks, other_gains=gains)
    remark = "No scored step is a known anomaly, so the verdict is on the error of the expected values."
    remarks = [remark] if labelled.any() else []
    return Scores(metrics, "mae", gains["mae"], blocks, remarks=remarks, other_gains=gains)
