"""The forecasting league's peers: forecasters.py NAME JOB.json QUANTILES.npy"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

LONG_HISTORY, LONG_HISTORY_BATCH = 1000, 32  # only to bound memory: a batch does not change a forecast
MAX_HISTORY = 1100  # of the statistical methods: three years of days, or three weeks of half-hours
MAX_ETS_SEASON = 12


def chronos(series: list[dict], horizon: int, seasons: list[int], levels: list[float]) -> np.ndarray:
    from chronos import Chronos2Pipeline

    def arrays(value: dict | list) -> dict | np.ndarray:
        if isinstance(value, dict):
            return {key: arrays(part) for key, part in value.items()}
        return np.array(value, float)

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    long = max(len(one["target"]) for one in series) > LONG_HISTORY
    quantiles, _ = pipeline.predict_quantiles(
        [arrays(one) for one in series],
        prediction_length=horizon,
        quantile_levels=levels,
        **({"batch_size": LONG_HISTORY_BATCH} if long else {}),
    )
    return np.stack([one[0].numpy() for one in quantiles])


def ets(seasons: list[int]):
    from statsforecast.models import MSTL, AutoETS

    if seasons and seasons[0] > MAX_ETS_SEASON:  # a state for each step of a long season is very slow to fit
        return MSTL(seasons, trend_forecaster=AutoETS(model="ZZN"))
    return AutoETS(season_length=seasons[0] if seasons else 1)


def theta(seasons: list[int]):
    from statsforecast.models import Theta

    return Theta(season_length=seasons[0] if seasons else 1)


def statistical(model, series: list[dict], horizon: int, seasons: list[int], levels: list[float]):
    widths = [round(abs(200 * level - 100)) for level in levels]
    names = [
        "mean" if level == 0.5 else f"{'lo' if level < 0.5 else 'hi'}-{width}"
        for level, width in zip(levels, widths, strict=True)
    ]
    quantiles = []
    for one in series:
        values = np.array(one["target"][-MAX_HISTORY:], float)
        seen = np.flatnonzero(~np.isnan(values))
        values = np.interp(np.arange(seen[0], len(values)), seen, values[seen])
        fitting = [season for season in seasons if 2 * season <= len(values)]
        forecast = model(fitting).forecast(values, horizon, level=sorted(set(widths) - {0}))
        quantiles.append(np.stack([np.asarray(forecast[name]) for name in names], axis=-1))
    return np.stack(quantiles)


if __name__ == "__main__":
    name, job, output = sys.argv[1:]
    peers = {"chronos": chronos, "ets": partial(statistical, ets), "theta": partial(statistical, theta)}
    np.save(output, peers[name](**json.loads(Path(job).read_text())))
