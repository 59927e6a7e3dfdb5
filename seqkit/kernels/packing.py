"""Packing weights from Keras's layout into the matrix product's panels and back, and copying floats."""

from seqkit.kernels.buffers import Array
from seqkit.kernels.jit import inlined, native
from seqkit.kernels.matmul import PANEL
from seqkit.kernels.vectors import WIDTH, Pointer, load, start, store


@inlined
def zero(into: Pointer, count: int) -> None:
    for at in range(count):
        into[at] = 0


@inlined
def copy(into: Pointer, source: Pointer, count: int) -> None:
    if count < WIDTH:
        for at in range(count):
            into[at] = source[at]
        return
    for at in range(0, count - WIDTH, WIDTH):
        store(into + at, load(source + at))
    store(into + (count - WIDTH), load(source + (count - WIDTH)))


@inlined
def add(into: Pointer, source: Pointer, count: int) -> None:
    whole = count - count % WIDTH
    for at in range(0, whole, WIDTH):
        store(into + at, load(into + at) + load(source + at))
    for at in range(whole, count):
        into[at] += source[at]


@native
def pack(weights: Array, blocks: Array, size: int, into: Pointer) -> None:
    """Packs (depth, gates × units) as (depth, PANEL) panels, each gate `size` columns wide in its block."""
    depth, units = len(weights), weights.shape[1] // len(blocks)
    for gate in range(len(blocks)):
        for unit in range(0, size, WIDTH):
            column, real = blocks[gate] * size + unit, min(units - unit, WIDTH)
            panel = into + (column // PANEL * depth * PANEL + column % PANEL)
            for row in range(depth):
                copy(
                    panel + row * PANEL, start(weights) + (row * weights.shape[1] + gate * units + unit), real
                )
                zero(panel + (row * PANEL + real), WIDTH - real)


@native
def pack_transposed(weights: Array, blocks: Array, size: int, into: Pointer) -> None:
    """Packs the transpose of what `pack` lays out, as panels of (gates × size, PANEL)."""
    count, units, depth = len(weights), weights.shape[1] // len(blocks), len(blocks) * size
    zero(into, (count + PANEL - 1) // PANEL * PANEL * depth)
    for first in range(0, count, WIDTH):
        panel = into + (first // PANEL * depth * PANEL + first % PANEL)
        for gate in range(len(blocks)):
            for unit in range(units):
                line = panel + (blocks[gate] * size + unit) * PANEL
                for row in range(min(count - first, WIDTH)):
                    line[row] = weights[first + row, gate * units + unit]


@native
def add_unpacked(into: Array, source: Pointer, source_row: int, blocks: Array, size: int) -> None:
    """Adds rows whose gates are `size` wide to an array in Keras's layout."""
    units = into.shape[1] // len(blocks)
    for row in range(len(into)):
        for gate in range(len(blocks)):
            target = start(into) + (row * into.shape[1] + gate * units)
            add(target, source + (row * source_row + blocks[gate] * size), units)
