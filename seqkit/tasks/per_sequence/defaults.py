"""The default network for each kind of input, where a whole sequence gets one answer."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.batches import subsample
from seqkit.data.spans import Spans
from seqkit.recipe.keys import Adapter

FEW_EXAMPLES = 1000
MANY_EXAMPLES = 50_000
SHORT = 48  # steps; longer sequences are patched
PATCHES = 32
LONGEST_ALIGNED = 400  # characters


@dataclass(frozen=True)
class Plan:
    layers: str
    steps: int  # batches to train for
    max_epochs: int
    weight_decay: float
    cost: float  # of one example, in steps of `conv(64, 5) → bilstm(64)`
    learning_rate: float = 0.003


def for_sequences(inputs: Spans) -> Plan:
    patch, steps = patched(inputs)
    reading = f"dropout(0.1) → {patch}conv(64, 5) → layernorm → bilstm(64)"
    # In short sequences of one length it matters where a thing happens, which a maximum would forget.
    pool = "last" if inputs.lengths.min() == inputs.lengths.max() <= SHORT else "max"
    layers = f"{reading} → pool({pool}) → dropout(0.3) → dense"
    return Plan(layers, 3000, 100, 0.3 if len(inputs) < FEW_EXAMPLES else 0.1, steps)


def for_windows(inputs: Spans) -> Plan:
    """Windows overlap, so there is less to learn from than their number suggests."""
    patch, steps = patched(inputs)
    return Plan(f"dropout(0.1) → {patch}lstm(64) → dropout(0.2) → dense", 2500, 40, 1.0, steps / 3)


def for_features(inputs: Spans) -> Plan:
    """A backbone's features are wide, and the examples are usually few. A mean over the steps would let the
    network ignore their order, and learn the scene."""
    layers = "dropout(0.5) → dense(128, relu) → bigru(64) → dropout(0.3) → dense"
    return Plan(layers, 2000, 30, 0.3, 2 * _typical(inputs), learning_rate=0.002)


def for_words(inputs: Spans, adapter: Adapter) -> Plan:
    units = 32 if len(inputs) < MANY_EXAMPLES else 64
    layers = (
        f"embedding({adapter.embedding}) → dropout(0.5) → bigru({units}) → pool(max) → dropout(0.5) → dense"
    )
    max_epochs = int(np.clip(50_000 // len(inputs), 5, 30))
    return Plan(layers, 4000, max_epochs, 0.1, _typical(inputs) * units / 64, learning_rate=0.008)


def for_characters(inputs: Spans, adapter: Adapter) -> Plan:
    embedding, length = f"embedding({adapter.embedding})", _typical(inputs)
    if _is_aligned(inputs):  # a few wide patches give each position weights of its own
        reading = f"conv(32, 5) → dropout(0.4) → patch({-(-length // 4)}) → bilstm(64)"
        return Plan(f"{embedding} → {reading} → dropout(0.3) → dense", 3000, 30, 0.5, length / 4)
    reading = "conv(64, 5) → dropout(0.2) → bilstm(64) → pool(max)"
    return Plan(f"{embedding} → {reading} → dropout(0.3) → dense", 3000, 30, 0.1, length)


def _is_aligned(inputs: Spans) -> bool:
    """Whether texts of one length favour some token at some position, as DNA around a known site does."""
    if not 0 < inputs.lengths.min() == inputs.lengths.max() <= LONGEST_ALIGNED:
        return False
    tokens = inputs[subsample(len(inputs), 5000)].padded()
    for token in np.argsort(-np.bincount(tokens.ravel()))[:8]:
        shares = (tokens == token).mean(axis=0)
        if shares.max() - shares.mean() > 6 * np.sqrt(shares.mean() / len(tokens)):  # standard errors
            return True
    return False


def _typical(inputs: Spans) -> int:
    return max(int(np.median(inputs.lengths)), 1)


def patched(inputs: Spans) -> tuple[str, float]:
    """The patch layer, if one is needed, and the steps that are left."""
    typical = _typical(inputs)
    size = -(-typical // PATCHES)
    return (f"patch({size}) → ", typical / size) if typical > SHORT else ("", typical)
