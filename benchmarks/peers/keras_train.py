"""Print stock Keras's seconds per epoch for each case. Argument: cases as JSON."""

import json
import sys
import time
from statistics import median

import keras
import numpy as np


def epoch_seconds(case: dict) -> float:
    with np.load(case["data"]) as data:
        x, y = data["x"], data["y"]
    stack = [keras.layers.LSTM(case["units"], return_sequences=n > 1) for n in range(case["layers"], 0, -1)]
    model = keras.Sequential([keras.Input(x.shape[1:]), *stack, keras.layers.Dense(int(y.max()) + 1)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(1e-3, global_clipnorm=1.0), loss)
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(x, y, batch_size=case["batch"], epochs=case["epochs"], callbacks=[clock], verbose=0)
    return median(np.diff(ends).tolist())


print(json.dumps({name: epoch_seconds(case) for name, case in json.loads(sys.argv[1]).items()}))
