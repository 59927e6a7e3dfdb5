"""The baselines of forecasting, with a file for each family of methods."""

from seqkit.data.spans import Examples
from seqkit.tasks.baselines.base import Baseline
from seqkit.tasks.forecasting.baselines.naive import SeasonalNaive
from seqkit.tasks.forecasting.baselines.window_ridge import fit_ridges


def fit_forecasters(train: Examples, seasons: list[int]) -> list[Baseline]:
    horizon, channels = int(train.targets.lengths[0]), train.targets.values.shape[1]
    longest = train.main.lengths.max()
    usable = [int(season) for season in dict.fromkeys([1, *seasons]) if 1 <= season <= longest]
    return [*(SeasonalNaive(season, horizon, channels) for season in usable), *fit_ridges(train)]
