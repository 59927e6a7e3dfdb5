"""The default window, adapter, layers and schedule of a chain that forecasts, also for anomaly detection."""

from dataclasses import replace

import numpy as np

from seqkit.data.dataset import Dataset
from seqkit.data.encoders.numeric import StepEncoder, fine_step_size_in, skewed
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.data.spans import Array
from seqkit.data.time.calendar import calendar_cycles
from seqkit.errors import UserError
from seqkit.recipe.keys import Recipe
from seqkit.tasks.defaults import Schedule, default_layers, default_schedule, fill_section

LAYERS = "{patch}lstm({units}) → dropout(0.1) → dense"
SIZES = {  # the units, the members of the ensemble, and the schedule
    "small": (128, 3, Schedule(steps=2000, max_epochs=100, batch_size=32, weight_decay=0.05)),
    "large": (256, 1, Schedule(steps=8000, max_epochs=100, batch_size=128, weight_decay=0.05)),
}
MANY_ROWS = 50_000
MANY_WINDOWS = 50_000
ROWS_CHUNK = 256
SEGMENTS = 8  # of each series


def default_adapter(recipe: Recipe, dataset: Dataset, window: int, channels: int, log: list[str]) -> Recipe:
    time = dataset.schema.time
    times = dataset.rows.training.frame[time.name] if time and time.dated else None
    recipe = fill_section(
        recipe,
        "adapter",
        scaling="window",
        log=log,
        calendar=[] if times is None else calendar_cycles(times, window),
        shared_channels=channels > 1,
    )
    if recipe.adapter.calendar and times is None:
        raise UserError("a calendar needs a column of dates.", key="adapter.calendar")
    return recipe


def default_training(
    recipe: Recipe, window: int, windows: int, seasons: list[int], channels: int, grows: bool = True
) -> Recipe:
    """Fills in the layers and schedule. With `grows`, many windows get a larger network and more steps."""
    units, members, schedule = SIZES["large" if grows and windows >= MANY_WINDOWS else "small"]
    if recipe.adapter.shared_channels:  # each channel is then a row of the batch
        schedule = replace(schedule, batch_size=max(min(schedule.batch_size, ROWS_CHUNK // channels), 2))
    patch = _patch_size(window, seasons)
    layers = LAYERS.format(patch=f"patch({patch}) → " if patch > 1 else "", units=units)
    return default_schedule(default_layers(recipe, layers, members), schedule, windows)


def log_columns(series: list[Array], training: Rows, schema: Schema) -> list[str]:
    targets = [
        name
        for at, name in enumerate(schema.targets)
        if is_multiplicative([one[:, at] for one in series]) and not fine_step_size_in(training, name)
    ]
    return targets + skewed(training, schema)


def is_multiplicative(series: list[Array]) -> bool:
    """Tests whether values are positive and vary more at higher levels, which a log transform evens out."""
    levels, moves = [], []
    for values in (one[~np.isnan(one)] for one in series):
        if (values <= 0).any():
            return False
        for segment in np.array_split(values, SEGMENTS):
            if len(segment) > 2 and (move := np.abs(np.diff(segment)).mean()):
                levels.append(np.log(segment.mean()))
                moves.append(np.log(move))
    if len(levels) < SEGMENTS or np.std(levels) < 0.1:
        return False
    return bool(np.polyfit(levels, moves, 1)[0] > 0.5)


def default_window(horizon: int, seasons: list[int], lengths: Array) -> int:
    """Returns the largest of two seasons, twice the horizon and up to 96 steps, within half of a series.

    A long season counts only if the data holds many cycles. Otherwise calendar features learn it better.
    """
    length = int(np.median(lengths))
    max_window = max((length - horizon) // 2, 1)
    usable = [season for season in seasons if season == seasons[0] or 20 * season <= lengths.sum()]
    season = max((season for season in usable if season <= max_window), default=1)
    wanted = max(2 * season, 2 * horizon, min(length // 20, 96), 24)
    if seasons and lengths.sum() >= MANY_ROWS:  # enough to learn what varies from one season to the next
        wanted = max(wanted, 14 * seasons[0])
    return max(min(-(-wanted // season), max_window // season), 1) * season


def _patch_size(window: int, seasons: list[int]) -> int:
    """Returns a patch size that cuts a long window to a few dozen steps, each a whole season if possible."""
    if window <= 32:
        return 1
    return next((season for season in seasons if 6 <= window / season <= 32), -(-window // 16))


def least_spread(series: list[Array], encoder: StepEncoder) -> list[float]:
    """Returns each channel's minimum scale: a small share of the spread of its calmer series."""
    spreads_by_channel = []
    for channel in range(series[0].shape[1]):
        compressed = [encoder.scaling.compress(one[:, channel], channel) for one in series]
        spreads = [np.nanstd(one) for one in compressed if not np.isnan(one).all()]
        moving = [spread for spread in spreads if spread > 0]
        spreads_by_channel.append(0.02 * float(np.quantile(moving, 0.1)) if moving else 1e-6)
    return spreads_by_channel
