"""Running the pretrained forecaster on ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from seqkit.cores import usable_cores
from seqkit.pretrained.forecaster.files import FOLDER
from seqkit.pretrained.forecaster.levels import LEVELS
from seqkit.pretrained.forecaster.plan import PAST_LAGS, Plan, context_length, plan
from seqkit.runtime import open_session

Array = NDArray[np.floating]

MAX_BATCH, MAX_BATCH_VALUES = 64, 500_000
MAX_LEVEL = 1000  # times a series' range. Float32 would blur the changes of one that lies higher.


def forecast(
    history: Array, seasons: list[int], horizon: int, known: Array | None = None, past: Array | None = None
) -> Array:
    """Returns (series, horizon, 16): the quantiles at `LEVELS`, then the mean.

    `history` is (series, steps), with the newest last, and NaN for gaps and for padding on the left.
    `known` is (series, steps + horizon, inputs), and `past` is (series, steps, inputs).
    """
    history = history[:, -context_length(seasons) :]
    lengths = history.shape[1] - np.argmax(~np.isnan(history), axis=1)
    columns = sum(each * x.shape[2] for each, x in [(2, known), (PAST_LAGS, past)] if x is not None)
    size = MAX_BATCH_VALUES // ((history.shape[1] + 20 * horizon + columns) * (1 + columns // 8))
    size = min(max(size, 1), MAX_BATCH)
    order = np.argsort(lengths, kind="stable")  # alike lengths share a batch, which is cut to the longest
    forecasts = np.empty((len(history), horizon, len(LEVELS) + 1))

    def fill(rows: NDArray[np.intp]) -> None:
        window = int(lengths[rows[-1]])
        inputs = {
            name: np.zeros((len(rows), steps, 1)) if array is None else array[rows, -steps:]
            for name, array, steps in [("known", known, window + horizon), ("past", past, window)]
        }
        tables = _plan(tuple(seasons), window, horizon)
        forecasts[rows] = _forecast_batch(history[rows, -window:], inputs if columns else {}, tables)

    _session("forecast")  # once, before the threads ask for it
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(fill, (order[start : start + size] for start in range(0, len(order), size))))
    return forecasts


def _forecast_batch(history: Array, inputs: dict[str, Array], tables: Plan) -> Array:
    low, high = np.nanmin(history, axis=1, keepdims=True), np.nanmax(history, axis=1, keepdims=True)
    reach = MAX_LEVEL * (high - low)
    offset = (low - np.clip(low, -reach, reach)) * (reach > 0)
    size = np.nanmax(np.abs(history - offset), axis=1, keepdims=True)
    size[size == 0] = 1
    feed = {"values": np.nan_to_num((history - offset) / size), "observed": ~np.isnan(history)}
    feed |= {name: _centred(array) for name, array in inputs.items()}
    feed = {name: array.astype(np.float32) for name, array in feed.items()} | tables
    if inputs:
        effect = _run("adjust", feed)
        adjusted = _run("forecast", feed | {"values": effect["adjusted"]})
        quantiles, mean = _run("restore", adjusted | effect).values()
    else:
        quantiles, mean, *_ = _run("forecast", feed).values()
    return np.asarray(np.dstack([quantiles, mean]) * size[:, :, None] + offset[:, :, None])


def _centred(inputs: Array) -> Array:
    """Takes off each input's mean, which float32 may not hold, and fills its gaps with that mean."""
    count = np.maximum((~np.isnan(inputs)).sum(axis=1, keepdims=True), 1)
    centred: Array = inputs - np.nansum(inputs, axis=1, keepdims=True) / count
    return np.nan_to_num(centred)


def _run(graph: str, feed: dict[str, Array]) -> dict[str, Array]:
    session = _session(graph)
    outputs = session.run(None, {value.name: feed[value.name] for value in session.get_inputs()})
    return {value.name: array for value, array in zip(session.get_outputs(), outputs, strict=True)}


@cache
def _session(graph: str) -> onnxruntime.InferenceSession:
    return open_session((FOLDER / f"{graph}.onnx").read_bytes())


@lru_cache(maxsize=4)
def _plan(seasons: tuple[int, ...], window: int, horizon: int) -> Plan:
    return plan(list(seasons), window, horizon)
