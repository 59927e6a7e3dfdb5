"""Answer CSV rows one by one with `model.predict`. Arguments: features, units, classes, window."""

import sys
from collections import defaultdict, deque

import keras
import numpy as np
from row_loop import answer_rows

features, units, classes, window = map(int, sys.argv[1:])
steps, state = keras.Input((window or 1, features)), [keras.Input((units,)) for _ in "hc"]
output, *after = keras.layers.LSTM(units, return_state=True)(steps, initial_state=state)
model = keras.Model([steps, *state], [keras.layers.Dense(classes, "softmax")(output), *after])
states = defaultdict(lambda: [np.zeros((1, units), "f4")] * 2)
windows = defaultdict(lambda: deque([[0.0] * features] * window, maxlen=window or 1))


def probabilities_of(name: str, values: list[float]) -> list[float]:
    windows[name].append(values)
    probabilities, *carried = model.predict([np.array([windows[name]], "f4"), *states[name]], verbose=0)
    if not window:
        states[name] = carried
    return probabilities[0].tolist()


answer_rows(probabilities_of, classes)
