"""The default network for each kind of input, where a whole sequence gets one answer."""

from dataclasses import dataclass

import numpy as np

from seqkit.data.spans import Spans
from seqkit.recipe.keys import Adapter

FEW_EXAMPLES = 1000
MANY_EXAMPLES = 50_000
SHORT = 48  # steps; longer sequences are patched
PATCHES = 32


@dataclass(frozen=True)
class Plan:
    layers: str
    steps: int  # batches to train for
    most_epochs: int
    weight_decay: float
    cost: float  # of one example, in steps of `conv(64, 5) → bilstm(64)`


def for_sequences(inputs: Spans) -> Plan:
    patch, steps = _patched(inputs)
    reading = f"dropout(0.1) → {patch}conv(64, 5) → layernorm → bilstm(64)"
    layers = f"{reading} → {_pool(inputs, SHORT)} → dropout(0.3) → dense"
    return Plan(layers, 3000, 100, 0.3 if len(inputs) < FEW_EXAMPLES else 0.1, steps)


def for_windows(inputs: Spans) -> Plan:
    """Windows overlap, so there is less to learn from than their number suggests."""
    patch, steps = _patched(inputs)
    return Plan(f"dropout(0.1) → {patch}lstm(64) → dropout(0.2) → dense", 2500, 40, 1.0, steps / 3)


def for_words(inputs: Spans, adapter: Adapter) -> Plan:
    units = 32 if len(inputs) < MANY_EXAMPLES else 64
    layers = (
        f"embedding({adapter.embedding}) → dropout(0.5) → bigru({units}) → pool(max) → dropout(0.5) → dense"
    )
    return Plan(layers, 4000, int(np.clip(30_000 // len(inputs), 5, 30)), 0.1, _typical(inputs) * units / 64)


def for_characters(inputs: Spans, adapter: Adapter) -> Plan:
    reading = f"embedding({adapter.embedding}) → conv(64, 5) → dropout(0.2) → bilstm(64)"
    return Plan(f"{reading} → {_pool(inputs, 200)} → dropout(0.3) → dense", 3000, 30, 0.1, _typical(inputs))


def _typical(inputs: Spans) -> int:
    return max(int(np.median(inputs.lengths)), 1)


def _patched(inputs: Spans) -> tuple[str, float]:
    """The patch layer, if one is needed, and the steps that are left."""
    typical = _typical(inputs)
    size = -(-typical // PATCHES)
    return (f"patch({size}) → ", typical / size) if typical > SHORT else ("", typical)


def _pool(inputs: Spans, longest: int) -> str:
    """In short sequences of one length it matters where a thing happens, which a maximum would forget."""
    return "pool(last)" if inputs.lengths.min() == inputs.lengths.max() <= longest else "pool(max)"
