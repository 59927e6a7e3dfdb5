"""Print the seconds that PyTorch takes to write a text, at its best. Arguments: cores, alphabet, length."""

import sys
import time

import torch
from torch import nn

EMBEDDING, UNITS, TEMPERATURE = 64, 256, 0.8
TRIAL = 300  # characters on which the fastest way is chosen

cores, alphabet, length = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
torch.set_flush_denormal(True)
embedding, dense = nn.Embedding(len(alphabet), EMBEDDING), nn.Linear(UNITS, len(alphabet))
layer, cell = nn.LSTM(EMBEDDING, UNITS), nn.LSTMCell(EMBEDDING, UNITS)


def cell_step(x: torch.Tensor, state: tuple | None) -> tuple:
    state = cell(x, state)
    return state[0], state


@torch.inference_mode()
def write(step, length: int) -> str:
    token, state, characters = torch.zeros(1, dtype=torch.long), None, []
    for _ in range(length):
        output, state = step(embedding(token), state)
        token = torch.multinomial(torch.softmax(dense(output)[0] / TEMPERATURE, 0), 1)
        characters.append(alphabet[token.item()])
    return "".join(characters)


def seconds(step, threads: int, length: int) -> float:
    torch.set_num_threads(threads)
    write(step, 20)
    start = time.perf_counter()
    write(step, length)
    return time.perf_counter() - start


ways = [(step, threads) for step in (layer, cell_step) for threads in range(1, cores + 1)]
print(seconds(*min(ways, key=lambda way: seconds(*way, TRIAL)), length))
