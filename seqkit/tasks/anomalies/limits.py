"""Limits from samples that are mostly normal."""

import numpy as np

from seqkit.data.spans import Array

FALSE_ALARM_RATE = 1e-3  # the share of normal steps that may exceed a limit
TRIM = 0.005  # of the values at each end are left out of a range, since training rows hold anomalies too


def tail_limit(samples: Array, span: int) -> float:
    """Returns where an exponential tail through the median and 90th percentile falls to FALSE_ALARM_RATE.

    A few anomalies move neither quantile. The fewer independent spans there are, the higher the limit.
    """
    middle, high = np.quantile(samples, [0.5, 0.9])
    doubt = 1 + 2 * np.sqrt(span / len(samples))
    limit = high + doubt * (high - middle) * np.log(0.1 / FALSE_ALARM_RATE) / np.log(0.5 / 0.1)
    # Single steps are many enough to show a heavier tail, such as that of a switch or of rain.
    return float(max(limit, 1.5 * np.quantile(samples, 0.99, method="lower")) if span == 1 else limit)
