"""Joins flagged steps into episodes, so that one fault is one row."""

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.tasks.anomalies.signs import OUT_OF_STEP, SHIFT, SHORT
from seqkit.tasks.spans import span_table


def episodes(schema: Schema, rows: Rows, per_row: pl.DataFrame, start: Array, max_gap: int) -> pl.DataFrame:
    """Alarms up to `max_gap` rows apart are joined, since a fault may show in only part of each cycle.

    `start` is the first row of each row's segment.
    """
    flagged = per_row.select("score", "channel", "reason").with_columns(row=np.arange(len(rows)), start=start)
    gap = pl.col("row").diff()
    # Of channels that disagree, now one and now another may look guilty.
    culprit = pl.when(pl.col("reason") != OUT_OF_STEP).then("channel")
    another = (culprit != culprit.shift()) & (gap > SHORT)
    # A small shift is certain only two spans after the spike with which it began.
    reach = pl.when(reason=SHIFT).then(2 * max_gap + SHORT).otherwise(max_gap)
    begins = (pl.col("start").diff() != 0) | (gap > reach) | another.fill_null(False)
    found = (
        flagged.filter(per_row["anomaly"])
        .with_columns(episode=begins.fill_null(True).cum_sum())
        .with_columns(channel_votes=pl.col("score").sum().over("episode", "channel"))
        .with_columns(reason_votes=pl.col("score").sum().over("episode", "channel", "reason"))
        .sort("episode", "channel_votes", "reason_votes", maintain_order=True)
        .group_by("episode", maintain_order=True)
        .agg(
            first=pl.min("row"),
            last=pl.max("row"),
            label=pl.last("reason"),
            confidence=pl.max("score"),
            channel=pl.last("channel"),
            steps=pl.len().cast(pl.Int64),
        )
    )
    _, first, last, *about = found.get_columns()
    return span_table(schema, rows, first.to_numpy(), last.to_numpy(), about)
