"""FastAPI around `model.predict`, on a free port of loopback that it prints. Arguments: model."""

import socket
import sys

import keras
import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

model, app = keras.saving.load_model(sys.argv[1], compile=False), FastAPI()


class Row(BaseModel):
    x: list[list[float]]


@app.post("/predict")
def predict(rows: list[Row]) -> list[dict[str, float]]:
    probabilities = model.predict(np.array([row.x for row in rows], np.float32), verbose=0)
    return [{"prediction": int(row.argmax()), "confidence": float(row.max())} for row in probabilities]


listener = socket.socket(proto=socket.IPPROTO_TCP)  # or asyncio would leave Nagle's delay on
listener.bind(("127.0.0.1", 0))
listener.listen()
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])
