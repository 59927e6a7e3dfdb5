"""Refusing rows that are sampled at another rate than the training rows were."""

import numpy as np

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.time.frequency import MIN_RATE_GAPS, gap_quantiles, is_steady
from seqkit.errors import UserError, listed

TOLERANCE = 1.15  # leaves room for jitter and the lengths of months, and tells 50 Hz from 60 Hz


def check_sampling_rate(rows: Rows, schema: Schema) -> None:
    """Refuse another sampling rate, at which a window of rows would span another time than in training."""
    if not (schema.time and schema.spacing and len(rows) > MIN_RATE_GAPS):
        return
    low, high = accepted_gaps(schema)
    series, gaps = gap_quantiles(rows.frame[schema.time.name], rows.first)
    wrong = is_steady(gaps) & ((gaps[:, 2] < low) | (gaps[:, 0] > high))
    if wrong.any():
        at = int(wrong.argmax())
        row = int(np.flatnonzero(rows.first)[series[at]])
        subject = f"the rows of {listed(rows.frame.select(schema.id).row(row))}" if schema.id else "the rows"
        raise UserError(f"{subject} {describe_rate_mismatch(float(gaps[at, 2]), schema)}", rows.source)


def accepted_gaps(schema: Schema) -> tuple[float, float]:
    """Return the minimum and maximum steady gap between rows, in microseconds where times are dates."""
    trained = schema.spacing.steady_gap_range if schema.spacing else None
    if trained is None:
        return 0, np.inf
    return trained[0] / TOLERANCE, np.inf if schema.gaps == "zero" else trained[1] * TOLERANCE


def describe_rate_mismatch(gap: float, schema: Schema) -> str:
    assert schema.spacing
    found, trained = schema.spacing.describe_gap(gap), schema.spacing.describe()
    return (
        f"are {found} apart, but the run was trained on another sampling rate ({trained}). Resample them to "
        "that rate, or train on rows like these. If the rate does not matter, train with `data.time: []`."
    )
