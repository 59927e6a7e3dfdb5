"""Print the seconds of `model.predict` at its best batch size. Arguments: rows, window, units, classes."""

import sys
import time

import keras
import numpy as np

BATCH_SIZES = (256, 512, 1024, 2048, 4096)
TRIAL = 4096  # windows on which the batch size is chosen

rows, (window, units, classes) = np.load(sys.argv[1]), map(int, sys.argv[2:])
windows = np.lib.stride_tricks.sliding_window_view(rows, window, axis=0).transpose(0, 2, 1).copy()
layers = [keras.layers.LSTM(units), keras.layers.Dense(classes, "softmax")]
model = keras.Sequential([keras.Input(windows.shape[1:]), *layers])


def seconds(x: np.ndarray, batch_size: int) -> float:
    start = time.perf_counter()
    model.predict(x, batch_size=batch_size, verbose=0)
    return time.perf_counter() - start


for count in (2, 3):  # after two sizes it is traced for any, so that no trial pays for tracing
    seconds(windows[:count], count)
print(seconds(windows, min(BATCH_SIZES, key=lambda size: seconds(windows[:TRIAL], size))))
