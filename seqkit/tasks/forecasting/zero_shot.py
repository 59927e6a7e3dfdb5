"""Zero-shot forecasts: the pretrained network on a table's series, with nothing trained."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from seqkit.data.encoders.numeric import MAX_CATEGORIES, fine_step_size_in
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array, Examples, Spans
from seqkit.data.time.horizon import Horizon
from seqkit.errors import counted, listed, quoted
from seqkit.formats.precision import MAX_EXACT
from seqkit.notes import note
from seqkit.pretrained.forecaster import runtime
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import context_length
from seqkit.tasks.bounds import Bounds
from seqkit.tasks.forecasting.demand import describe_mean, is_demand
from seqkit.tasks.forecasting.grid import FORECAST, MEAN, forecast_columns, from_distribution
from seqkit.tasks.predictors import FunctionPredictor

CHUNK_NUMBERS = 4_000_000  # of inputs and outputs that are held at once


def past_inputs(schema: Schema) -> list[str]:
    others = {*schema.known, *schema.static}
    return [name for name, kind in schema.inputs.items() if kind == "number" and name not in others]


@dataclass(frozen=True)
class ZeroShot:
    """Forecasts each target of each series by itself, from the series' last rows, `ends`."""

    rows: Rows
    schema: Schema
    values: Array  # (rows, targets)
    seasons: list[int]
    ends: Array
    horizon: Horizon
    _means: list[Array] = field(default_factory=list)  # for each chunk, the (series, targets) that are demand

    def columns(self, levels: tuple[float, ...]) -> list[pl.Series]:
        """Returns the columns of `predict`, with a row for each row of the horizon."""
        rows, schema, targets = self.rows, self.schema, list(self.schema.targets)
        windows = rows.histories(self.values)[self.ends].last(context_length(self.seasons))
        examples = Examples.of(windows, origins=np.arange(len(windows)))
        # As if each target had an offset, since this graph does not clip at zero either.
        bounds = Bounds.fit(self.values, rows, schema, offsets=[1] * len(targets))
        model = bounds.apply(FunctionPredictor("network", self._forecast), rows, schema)
        holidays = schema.holidays.features if schema.holidays else []
        features = 1 + len(self._known) + len(holidays) + len(past_inputs(schema))
        numbers = (windows.lengths.max() + self._steps.max()) * features + self._steps.max() * len(LEVELS)
        size = max(CHUNK_NUMBERS // int(numbers * len(targets)), 1)
        types, chunks = [self._float_type(at, name) for at, name in enumerate(targets)], []
        for begin in range(0, len(examples), size):
            columns = forecast_columns(model(examples[begin : begin + size]), targets, levels)
            each = len(columns) // len(targets)
            chunks.append([column.cast(types[at // each]) for at, column in enumerate(columns)])
        columns = [pl.concat(pieces) for pieces in zip(*chunks, strict=True)]
        for name, column in zip(targets, columns[:: len(columns) // len(targets)], strict=True):
            self._note_empty(name, column[:: self.horizon.length].is_null())
        for name, means in zip(targets, np.concatenate(self._means).T, strict=True):
            if means.any():
                whose = (
                    f" in {rows.describe_series(schema.id, rows.sequence[self.ends[means]])}"
                    if schema.id
                    else ""
                )
                note(describe_mean(f"values of {quoted(name)}{whose} are"), rows.source)
        return columns

    @cached_property
    def _steps(self) -> Array:
        """(series, horizon): how far ahead each row is. Future rows may skip steps, such as a holiday."""
        if self.horizon.steps is not None:
            return self.horizon.steps
        return np.broadcast_to(np.arange(1, self.horizon.length + 1), (len(self.ends), self.horizon.length))

    @cached_property
    def _known(self) -> list[pl.Expr]:
        """The known inputs as numbers, with a flag for each common value of a category."""
        features = []
        for name in self.schema.known:
            if self.schema.inputs[name] == "number":
                features.append(pl.col(name))
                continue
            counts = self.rows.frame[name].drop_nulls().alias("value").value_counts()
            common = counts.sort("count", "value", descending=True)["value"].head(MAX_CATEGORIES).to_list()
            features += [pl.col(name).eq_missing(value) for value in common]
            coming = self.horizon.frame[name].drop_nulls().unique().sort()
            if unknown := [value for value in coming if value not in common]:
                problem = f"{listed(unknown)} in {quoted(name)} has too little history to have an effect."
                note(problem, self.rows.source)
        return [feature.cast(pl.Float64).alias(str(at)) for at, feature in enumerate(features)]

    def _forecast(self, examples: Examples) -> Array:
        """Returns (series, horizon, targets, outputs), with NaN where a window has no value."""
        assert examples.origins is not None
        windows, steps = examples.main, self._steps[examples.origins]
        history = _right_aligned(windows, self.values[windows.steps()])  # (series, steps, targets)
        series, target = np.nonzero(~np.isnan(history).all(axis=1))
        known, past = self._known_inputs(windows, examples.origins), self._past_inputs(windows)
        distribution = np.full((*steps.shape, history.shape[2], len(LEVELS) + 1), np.nan)
        if len(series):
            forecasts = runtime.forecast(
                history[series, :, target],
                self.seasons,
                int(steps.max()),
                known=None if known is None else known[series],
                past=None if past is None else past[series],
            )
            distribution[series, :, target] = forecasts[np.arange(len(series))[:, None], steps[series] - 1]
        outputs, means = from_distribution(distribution), is_demand(history)
        outputs[..., FORECAST] = np.where(means[:, None], outputs[..., MEAN], outputs[..., FORECAST])
        self._means.append(means)
        return outputs

    def _past_inputs(self, windows: Spans) -> Array | None:
        if not (names := past_inputs(self.schema)):
            return None
        return _right_aligned(windows, self.rows.frame[names][windows.steps()].cast(pl.Float64).to_numpy())

    def _known_inputs(self, windows: Spans, series: Array) -> Array | None:
        if not (self._known or self.schema.holidays):
            return None
        steps, length = self._steps[series], self.horizon.length
        before = self._known_in(self.rows.frame[[*self.schema.keys, *self.schema.known]][windows.steps()])
        given = self._known_in(self.horizon.frame.slice(series[0] * length, steps.size))
        ahead = np.full((len(series), steps.max(), given.shape[1]), np.nan)
        ahead[np.arange(len(series))[:, None], steps - 1] = given.reshape(*steps.shape, -1)
        return np.concatenate([_right_aligned(windows, before), ahead], axis=1)

    def _known_in(self, frame: pl.DataFrame) -> Array:
        holidays = self.schema.holidays.counts(frame) if self.schema.holidays else []
        return np.column_stack([*(column.to_numpy() for column in frame.select(self._known)), *holidays])

    def _float_type(self, at: int, name: str) -> type[pl.DataType]:
        """Float32, as a run gives, unless that would lose the target's movements."""
        large = np.fmax.reduce(np.abs(self.values[:, at])) > MAX_EXACT
        return pl.Float64 if large or fine_step_size_in(self.rows, name) else pl.Float32

    def _note_empty(self, target: str, empty: pl.Series) -> None:
        if not empty.any():
            return
        ids, whose = self.schema.id, ""
        if ids:
            names = self.rows.names(ids, ", ")[self.rows.sequence[self.ends]].filter(empty)
            whose = f" for {counted(len(names), 'series', 'series')} ({listed(names)})"
        recent = f"in the last {context_length(self.seasons):,} steps"
        note(f"{quoted(target)} has no value {recent}{whose}, so its forecast is empty.", self.rows.source)


def _right_aligned(windows: Spans, steps: Array) -> Array:
    """Lays out the windows' (all steps, features) as (windows, longest, features), with NaN before each."""
    width = windows.lengths.max()
    padded = np.full((len(windows), width, steps.shape[1]), np.nan)
    padded[np.arange(width) >= width - windows.lengths[:, None]] = steps
    return padded
