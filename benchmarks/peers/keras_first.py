"""Load a model and print its answers. Arguments: model, data."""

import sys

import keras
import numpy as np

model = keras.saving.load_model(sys.argv[1], compile=False)
print(model.predict(np.load(sys.argv[2])["x"], verbose=0))
