"""Train for one epoch and save. Arguments: data, model, units, batch size."""

import sys

import keras
import numpy as np

data = np.load(sys.argv[1])
x, y = data["x"], data["y"]
layers = [keras.layers.LSTM(int(sys.argv[3])), keras.layers.Dense(int(y.max()) + 1, "softmax")]
model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
model.compile(keras.optimizers.Adam(1e-3, global_clipnorm=1.0), "sparse_categorical_crossentropy")
model.fit(x, y, batch_size=int(sys.argv[4]), verbose=0)
model.save(sys.argv[2])
