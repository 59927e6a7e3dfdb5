"""The matrix product (GEMM), in tiles that stay in the processor's registers."""

from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqkit.kernels.jit import native
from seqkit.kernels.vectors import (
    REGISTERS,
    WIDTH,
    Pointer,
    emit_load,
    emit_multiply_add,
    emit_splat,
    emit_store,
)

TILE_ROWS, TILE_VECTORS = (6, 4) if REGISTERS == 32 else (6, 2)
PANEL = TILE_VECTORS * WIDTH  # the columns of a tile


class Matrix(NamedTuple):
    first: Pointer
    down: int  # floats from one row to the next
    across: int  # from one column to the next or, right of a product, from one PANEL of them to the next


@native
def add_product(c: Matrix, a: Matrix, b: Matrix, rows: int, depth: int, columns: int) -> None:
    """c (rows, columns) += a (rows, depth) · b (depth, columns). `columns` is a multiple of WIDTH."""
    tiles = (rows + TILE_ROWS - 1) // TILE_ROWS
    height, taller = rows // tiles, rows % tiles  # even heights, since a short tile is slow
    for column in range(0, columns, PANEL):
        vectors, panel, row = (min(columns - column, PANEL) // WIDTH, b.first + column // PANEL * b.across, 0)
        for tile in range(tiles):
            count = height + (tile < taller)
            into, left = c.first + (row * c.down + column), a.first + row * a.down
            _tile(count, vectors, depth, (into, left, panel), (c.down, a.down, a.across, b.down))
            row += count


@intrinsic
def _tile(_: Any, rows: Any, vectors: Any, depth: Any, matrices: Any, strides: Any) -> Any:
    """Jumps to a loop that is unrolled for this tile size."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, vectors, depth, *groups = arguments
        operands = [depth, *(value for group in groups for value in cgutils.unpack_tuple(builder, group))]
        done = builder.append_basic_block()
        size = builder.switch(builder.add(builder.mul(rows, rows.type(TILE_VECTORS)), vectors), done)
        for height in range(1, TILE_ROWS + 1):
            for width in range(1, TILE_VECTORS + 1):
                size.add_case(height * TILE_VECTORS + width, block := builder.append_basic_block())
                builder.position_at_end(block)
                _emit_tile(builder, height, width, *operands)
                builder.branch(done)
        builder.position_at_end(done)

    return types.none(types.intp, types.intp, types.intp, matrices, strides), emit


def _emit_tile(builder: Any, height: int, width: int, *operands: Any) -> None:
    depth, c, a, b, c_row, a_row, a_column, b_row = operands

    def at(base: Any, count: Any, stride: Any) -> Any:
        count, stride = (depth.type(value) if isinstance(value, int) else value for value in (count, stride))
        return builder.gep(base, [builder.mul(count, stride)])

    addresses = {
        (row, part): at(at(c, row, c_row), part, WIDTH) for row in range(height) for part in range(width)
    }
    sums = {
        key: cgutils.alloca_once_value(builder, emit_load(builder, address))
        for key, address in addresses.items()
    }
    with cgutils.for_range(builder, depth) as loop:
        right = [emit_load(builder, at(at(b, loop.index, b_row), part, WIDTH)) for part in range(width)]
        for row in range(height):
            left = emit_splat(builder, builder.load(at(at(a, loop.index, a_column), row, a_row)))
            for part in range(width):
                total = sums[row, part]
                builder.store(emit_multiply_add(builder, left, right[part], builder.load(total)), total)
    for key, address in addresses.items():
        emit_store(builder, address, builder.load(sums[key]))
