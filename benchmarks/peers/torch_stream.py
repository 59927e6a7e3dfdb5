"""Answer CSV rows one by one in PyTorch, at its best. Arguments: cores, features, units, classes, window."""

import sys
import timeit
from collections import defaultdict, deque

import torch
from row_loop import answer_rows
from torch import nn

cores, features, units, classes, window = map(int, sys.argv[1:])
torch.set_flush_denormal(True)
layer, cell, dense = nn.LSTM(features, units), nn.LSTMCell(features, units), nn.Linear(units, classes)
mean, spread = torch.zeros(features), torch.ones(features)
states, windows = {}, defaultdict(lambda: deque(maxlen=window))


def probabilities_of(name: str, values: list[float]) -> list[float]:
    x = (torch.tensor([values]) - mean) / spread
    if window:
        windows[name].append(x)
        output = layer(torch.stack(tuple(windows[name])))[0][-1]
    else:
        states[name] = cell(x, states.get(name))
        output = states[name][0]
    return torch.softmax(dense(output)[0], 0).tolist()


def trial(threads: int) -> float:
    torch.set_num_threads(threads)
    return min(timeit.repeat(lambda: probabilities_of("", [0.5] * features), number=100, repeat=3))


with torch.inference_mode():
    trial(1)  # fills the window
    torch.set_num_threads(min(range(1, cores + 1), key=trial))
    answer_rows(probabilities_of, classes)
