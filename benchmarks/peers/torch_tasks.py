"""Print PyTorch's best seconds for an epoch and for a prediction. Arguments: cores, a case as JSON."""

import csv
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

cores, case = int(sys.argv[1]), json.loads(sys.argv[2])
UNITS, AT_ONCE = case["units"], 128


class Encoder(nn.Module):
    def __init__(self, words: int, outputs: int) -> None:
        super().__init__()
        self.embedding, self.dense = nn.Embedding(words, UNITS), nn.Linear(2 * UNITS, outputs)
        self.lstm = nn.LSTM(UNITS, UNITS, batch_first=True, bidirectional=True)

    def forward(self, rows: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        tokens, lengths = pad_sequence(rows, True), torch.tensor([len(row) for row in rows])
        if lengths.min() == lengths.max():
            return self.dense(self.lstm(self.embedding(tokens))[0]), tokens > 0
        packed = pack_padded_sequence(self.embedding(tokens), lengths, True, enforce_sorted=False)
        return self.dense(pad_packed_sequence(self.lstm(packed)[0], True)[0]), tokens > 0


class Tagger(Encoder):
    def loss(self, rows: list[torch.Tensor], tags: list[torch.Tensor]) -> torch.Tensor:
        outputs, real = self(rows)
        return nn.functional.cross_entropy(outputs[real], torch.cat(tags))

    def answer(self, rows: list[torch.Tensor], _: list[int]) -> list[list[int]]:
        return self(rows)[0].argmax(2).tolist()


class Translator(nn.Module):
    def __init__(self, words: int, outputs: int) -> None:
        super().__init__()
        self.encoder, self.embedding = Encoder(words, UNITS), nn.Embedding(outputs, UNITS)
        self.lstm, self.query = nn.LSTM(UNITS, UNITS, batch_first=True), nn.Linear(UNITS, UNITS)
        self.narrow = nn.Linear(2 * UNITS, UNITS)

    def decode(self, tokens: torch.Tensor, memory: torch.Tensor, real: torch.Tensor, state=None) -> tuple:
        hidden, state = self.lstm(self.embedding(tokens), state)
        read = nn.functional.scaled_dot_product_attention(self.query(hidden), memory, memory, real[:, None])
        return self.narrow(torch.cat([hidden, read], 2)), state

    def loss(self, rows: list[torch.Tensor], texts: list[torch.Tensor]) -> torch.Tensor:
        wanted = pad_sequence([nn.functional.pad(text, (1, 1), value=1) for text in texts], True)
        hidden, real = self.decode(wanted[:, :-1], *self.encoder(rows))[0], wanted[:, 1:] > 0
        logits = hidden[real] @ self.embedding.weight.T
        return nn.functional.cross_entropy(logits, wanted[:, 1:][real], label_smoothing=0.1)

    def answer(self, rows: list[torch.Tensor], lengths: list[int]) -> list[list[int]]:
        """Greedy, and as many tokens as seqkit wrote."""
        (memory, real), left, state = self.encoder(rows), torch.tensor(lengths), None
        tokens, alive = torch.ones(len(rows), 1, dtype=torch.long), torch.arange(len(rows))
        written = torch.zeros(len(rows), max(lengths) + 1, dtype=torch.long)
        for step in range(max(lengths) + 1):
            hidden, state = self.decode(tokens, memory, real, state)
            tokens = (hidden @ self.embedding.weight.T).argmax(2)
            written[alive, step] = tokens[:, 0]
            if not (going := left[alive] > step).all():
                alive, tokens, memory, real = (each[going] for each in (alive, tokens, memory, real))
                state = tuple(each[:, going] for each in state)
        return written.tolist()


def numbered(texts: list[str], numbers: dict[str, int]) -> list[torch.Tensor]:
    return [torch.tensor([numbers[word] for word in text.split()]) for text in texts]


def by_length(rows: list[torch.Tensor], size: int) -> list[list[int]]:
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    return [order[begin : begin + size] for begin in range(0, len(order), size)]


def seconds(threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    inputs, targets = zip(*list(csv.reader(Path(case["pairs"]).read_text().splitlines()))[1:], strict=True)
    words, outputs = defaultdict(lambda: len(words) + 2), defaultdict(lambda: len(outputs) + 2)
    rows, wanted = numbered(inputs, words), numbered(targets, outputs)
    model = {"tagging": Tagger, "translation": Translator}[case["task"]](len(words) + 2, len(outputs) + 2)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    batches = by_length(rows, case["batch"])
    for some in (batches[:: max(len(batches) // 8, 1)], batches):  # the first warms up
        start = time.perf_counter()
        for batch in some:
            optimizer.zero_grad()
            model.loss([rows[at] for at in batch], [wanted[at] for at in batch]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
    trained, names = time.perf_counter(), ["", "", *outputs]
    with torch.inference_mode():
        rows, answers = numbered(inputs, words), {}
        for batch in by_length(rows, AT_ONCE):
            found = model.answer([rows[at] for at in batch], [case["lengths"][at] for at in batch])
            answers |= {at: [names[token] for token in one] for at, one in zip(batch, found, strict=True)}
    return {"train": trained - start, "predict": time.perf_counter() - trained}


torch.set_flush_denormal(True)
tries = [seconds(threads) for threads in range(1, cores + 1)]
print(json.dumps({work: min(one[work] for one in tries) for work in tries[0]}))
