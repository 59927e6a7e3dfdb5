"""What each series' channels were like in training: their range, their noise and their stillness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from seqkit.data.rows import Rows
from seqkit.data.spans import Array
from seqkit.errors import counted
from seqkit.notes import note

FACTS = ("lowest", "highest", "low_level", "high_level", "noise", "stillest")
RARE = 0.005  # of the values at each end are left out of a range, since training rows hold anomalies too
TRENDING = 0.85  # correlation of a level with time, from which it has no usual range
UNSEEN = 1.0  # ranges that may lie beyond each end of a level that has swung only once
UNBOUNDED = 1e31  # beyond any value that is read


@dataclass(frozen=True)
class Usual:
    window: int
    lag: int  # the season, or 1
    names: list[str]  # of the series that were long enough to tell
    facts: list[list[list[float]]]  # (series, FACTS, channels)

    @classmethod
    def fit(
        cls,
        values: Array,
        training: Rows,
        ids: list[str],
        window: int,
        lag: int,
        offsets: Sequence[float] = (),
    ) -> Self:
        starts, lengths = np.flatnonzero(training.first), training.lengths
        kept = lengths >= min(2 * window, lengths.max())
        starts, ends = starts[kept], (starts + lengths)[kept]
        start, facts = training.start, np.empty((len(starts), len(FACTS), values.shape[1]))
        for channel in range(values.shape[1]):
            own, rounding = values[:, [channel]], 1e-14 if offsets and offsets[channel] else 1e-5
            measured = own, level(own, start, window, lag), moves(own, start, lag), stillness(own, start)
            for series, (begin, end) in enumerate(zip(starts, ends, strict=True)):
                facts[series, :, channel] = _facts(rounding, *(measure[begin:end, 0] for measure in measured))
        return cls(window, lag, _names(training, ids).filter(kept).to_list(), facts.tolist())

    def by_row(self, values: Array, rows: Rows, ids: list[str]) -> Callable[[Array], dict[str, Array]]:
        """For some rows, each of FACTS as (rows, channels). A new series may be like any known one."""
        facts, places = np.array(self.facts), {name: at for at, name in enumerate(self.names)}
        which = np.array([places.get(name, -1) for name in _names(rows, ids)])
        least, most = facts.min(axis=0), facts.max(axis=0)
        widest = np.where([[name.startswith("low")] for name in FACTS], least, most)
        table = np.concatenate([facts, widest[None]])
        if new := int((which < 0).sum()):
            note(
                f"{counted(new, 'series has', 'series have')} few training rows or none, "
                "and so the usual range of all the others together.",
                rows.source,
                "new series",
            )
            noise = FACTS.index("noise")
            recent = trailing(moves(values, rows.start, self.lag), rows.start, self.window, "mean")
            own = np.fmin(most[noise], np.maximum(recent, least[noise]))

        def facts_at(some: Array) -> dict[str, Array]:
            series = which[rows.sequence[some]]
            found = {name: table[series, at] for at, name in enumerate(FACTS)}
            if new:
                found["noise"] = np.where(series[:, None] < 0, own[some], found["noise"])
            return found

        return facts_at


def earlier(values: Array, start: Array, lag: int) -> Array:
    """(rows, channels) values from `lag` rows before, and NaN before the row at which a series starts."""
    return np.where((np.arange(len(values)) - lag >= start)[:, None], np.roll(values, lag, axis=0), np.nan)


def trailing(values: Array, start: Array, span: int, kind: str = "median") -> Array:
    """The median, mean or max of each row's last `span`, and NaN unless most of them are there."""
    channels = pl.Series(values.T.ravel(), nan_to_null=True)  # end to end, so that one query does them all
    rolled = getattr(channels, f"rolling_{kind}")(span, min_samples=span // 2 + 1)
    result = rolled.to_numpy().reshape(values.shape[::-1]).T
    return np.where((np.arange(len(values)) + 1 - span >= start)[:, None], result, np.nan)


def since(happened: Array) -> Array:
    """For each row, how many rows ago it last happened."""
    row = np.arange(len(happened))[:, None]
    return np.asarray(row - np.maximum.accumulate(np.where(happened, row, 0)))


def staleness(values: Array, start: Array) -> Array:
    """How many rows in a row have lacked a value."""
    if not np.isnan(values).any():
        return np.broadcast_to(0, values.shape)
    place = np.arange(len(values)) - start
    return np.where(np.isnan(values), np.minimum(since(~np.isnan(values)), place[:, None]).clip(min=1), 0)


def level(values: Array, start: Array, window: int, lag: int) -> Array:
    """Part of a season has another median than the whole, so a gap is filled from the season before."""
    values, span = np.where(np.isnan(values), earlier(values, start, lag), values), max(window // 2, lag)
    whole = (trailing(np.isnan(values).astype(float), start, span, "max") == 0) | (lag == 1)
    return np.where(whole, trailing(values, start, span), np.nan)


def moves(values: Array, start: Array, lag: int) -> Array:
    return np.asarray(np.abs(values - earlier(values, start, lag)))


def stillness(values: Array, start: Array) -> Array:
    """For how many rows a value has stood exactly still."""
    return since(values != earlier(values, start, 1))


def _facts(rounding: float, values: Array, levels: Array, moved: Array, still: Array) -> list[float]:
    values, levels, moved = (one[~np.isnan(one)] for one in (values, levels, moved))
    size = float(np.abs(values).mean()) if len(values) else 0
    noise = float(moved.mean()) if len(moved) else 0
    # An exact pattern still needs a unit, which must be above rounding.
    noise = max(noise, float(values.std()) / 20 if len(values) else 0, size * rounding) or 1e-5
    ranges = [-UNBOUNDED, UNBOUNDED] * 2
    if len(levels) > 2 and not _trends(levels):
        ends = np.array([np.quantile(one, [RARE, 1 - RARE]) for one in (values, levels)])
        unseen = np.ptp(ends[1]) * UNSEEN / _swings(levels)
        ranges = (ends + np.array([-unseen, unseen])).ravel().tolist()
    return [*ranges, noise, float(still.max())]


def _swings(levels: Array) -> int:
    """How often a level passes between its lowest and its highest quarter, and at least once."""
    low, high = np.quantile(levels, [0.25, 0.75])
    sides = (levels >= high)[(levels <= low) | (levels >= high)]
    return max(int(np.count_nonzero(np.diff(sides))), 1)


def _trends(levels: Array) -> bool:
    return bool(np.ptp(levels) and abs(np.corrcoef(levels, np.arange(len(levels)))[0, 1]) > TRENDING)


def _names(rows: Rows, ids: list[str]) -> pl.Series:
    return rows.names(ids) if ids else pl.Series([""] * len(rows.lengths))
