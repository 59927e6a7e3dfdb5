"""A slice of a batch through all its steps, in one direction. Rows are independent, so no thread waits."""

from typing import NamedTuple

from seqkit.kernels.buffers import Array, Buffers
from seqkit.kernels.cells import gru_backward, gru_forward, lstm_backward, lstm_forward
from seqkit.kernels.jit import inlined, native
from seqkit.kernels.packing import add, add_unpacked, copy, pack, pack_transposed, zero
from seqkit.kernels.product import PANEL, add_product
from seqkit.kernels.vectors import WIDTH, Pointer, load, start, store


class Layer(NamedTuple):
    """One direction's weights, as Keras has them, and where its gates go."""

    kernel: Array
    recurrent_kernel: Array
    bias: Array  # (1 or 2, gates × units): for the input and, in a GRU, for the state
    blocks: Array  # (3, gates): `Cell.from_input`, `Cell.from_state`, and the latter counted from its first
    is_lstm: bool
    direction: int  # 1 reads each row backwards from its own length


@native
def forward(
    layer: Layer, values: Array, lengths: Array, outputs: Array, only_last: bool, buffers: Buffers
) -> None:
    """`outputs` is (rows, steps or 1, directions × units), and is zero where there is no step."""
    inputs, gates, states, memories = buffers.inputs, buffers.gates, buffers.states, buffers.memories
    (kept, rows, wide), size, chunk = gates.shape, memories.shape[2], len(buffers.d_inputs)
    features, units, held = values.shape[2], len(layer.recurrent_kernel), states.shape[2]
    columns, first = layer.blocks.shape[1] * size, layer.blocks[1, 0] * size  # of the state's product
    pack(layer.kernel, layer.blocks[0], size, start(buffers.from_input))
    pack(layer.recurrent_kernel, layer.blocks[2], size, start(buffers.from_state))
    zero(start(buffers.bias), 4 * size)
    for side in range(len(layer.bias)):
        for gate in range(layer.blocks.shape[1]):
            given = start(layer.bias) + (side * layer.bias.shape[1] + gate * units)
            add(start(buffers.bias) + layer.blocks[side, gate] * size, given, units)
    zero(start(states), rows * held)
    zero(start(memories), rows * size)
    steps = _longest(lengths)
    for begin in range(0, steps, chunk):
        slot, count = begin % kept, min(chunk, steps - begin)
        if begin and not slot:
            copy(start(states), start(states) + kept * rows * held, rows * held)
            copy(start(memories), start(memories) + kept * rows * size, rows * size)
        read, sums = start(inputs) + slot * rows * (features + 1), start(gates) + slot * rows * wide
        for at in range(count * rows):
            step, row, into = begin + at // rows, at % rows, read + at * (features + 1)
            if step < lengths[row]:
                copy(into, _step_of(values, row, step, lengths, layer.direction), features)
            else:
                zero(into, features)
            into[features] = 1
            copy(sums + at * wide, start(buffers.bias), 4 * size)
        weights = start(buffers.from_input)
        add_product(
            sums,
            wide,
            read,
            features + 1,
            1,
            weights,
            PANEL,
            features * PANEL,
            count * rows,
            features,
            columns,
        )
        for step in range(begin, begin + count):
            at, weights = (slot + step - begin) * rows, start(buffers.from_state)
            sums, state, memory = (
                start(gates) + at * wide,
                start(states) + at * held,
                start(memories) + at * size,
            )
            add_product(
                sums + first, wide, state, held, 1, weights, PANEL, units * PANEL, rows, units, columns
            )
            for row in range(rows):
                _step_forward(
                    layer.is_lstm,
                    sums + row * wide,
                    size,
                    state + row * held,
                    rows * held,
                    memory + row * size,
                    rows * size,
                )
                if step == lengths[row] - 1 if only_last else step < lengths[row]:
                    copy(
                        _output_of(outputs, row, step, lengths, layer, only_last),
                        state + (rows + row) * held,
                        units,
                    )


@native
def backward(
    layer: Layer, d_values: Array, lengths: Array, d_outputs: Array, only_last: bool, buffers: Buffers
) -> None:
    """Leaves the weights' gradients in the buffers. An empty `d_values` asks for none of the input."""
    inputs, gates, states, memories = buffers.inputs, buffers.gates, buffers.states, buffers.memories
    (_, rows, wide), size, (chunk, _, spread) = gates.shape, memories.shape[2], buffers.d_inputs.shape
    features, units, held = len(layer.kernel), len(layer.recurrent_kernel), states.shape[2]
    columns, first = layer.blocks.shape[1] * size, layer.blocks[1, 0] * size
    pack_transposed(layer.recurrent_kernel, layer.blocks[2], size, start(buffers.from_state))
    if d_values.size:
        pack_transposed(layer.kernel, layer.blocks[0], size, start(buffers.from_input))
    d_state, d_memory = start(buffers.carried), start(buffers.carried) + rows * size
    d_input_weights, d_state_weights = start(buffers.d_from_input), start(buffers.d_from_state)
    zero(d_state, buffers.carried.size)
    zero(d_input_weights, buffers.d_from_input.size)
    zero(d_state_weights, buffers.d_from_state.size)
    for end in range(_longest(lengths), 0, -chunk):
        begin = max(end - chunk, 0)
        for step in range(end - 1, begin - 1, -1):
            at, weights = step * rows, start(buffers.from_state)
            sums, state, memory = (
                start(gates) + at * wide,
                start(states) + at * held,
                start(memories) + at * size,
            )
            for row in range(rows):
                if step == lengths[row] - 1 if only_last else step < lengths[row]:
                    add(
                        d_state + row * size,
                        _output_of(d_outputs, row, step, lengths, layer, only_last),
                        units,
                    )
                _step_backward(
                    layer.is_lstm, sums + row * wide, size, state + row * held, memory + row * size, rows * size,
                    d_state + row * size, d_memory + row * size,
                )  # fmt: skip
            add_product(
                d_state, size, sums + first, wide, 1, weights, PANEL, columns * PANEL, rows, columns, size
            )
        at, count = begin * rows, (end - begin) * rows
        sums, state, read = (
            start(gates) + at * wide,
            start(states) + at * held,
            start(inputs) + at * (features + 1),
        )
        add_product(
            d_state_weights + first, wide, state, 1, held, sums + first, wide, PANEL, units, count, columns
        )
        add_product(
            d_input_weights, wide, read, 1, features + 1, sums, wide, PANEL, features + 1, count, 4 * size
        )
        if d_values.size:
            d_read, weights = start(buffers.d_inputs), start(buffers.from_input)
            zero(d_read, count * spread)
            add_product(
                d_read, spread, sums, wide, 1, weights, PANEL, columns * PANEL, count, columns, spread
            )
            for at in range(count):
                step, row = begin + at // rows, at % rows
                if step < lengths[row]:
                    copy(
                        _step_of(d_values, row, step, lengths, layer.direction),
                        d_read + at * spread,
                        features,
                    )


@inlined
def add_gradients(layer: Layer, buffers: Buffers) -> None:
    """Adds what `backward` left in the buffers to `layer`, whose arrays here hold gradients."""
    wide, size, from_input = buffers.gates.shape[2], buffers.memories.shape[2], start(buffers.d_from_input)
    add_unpacked(layer.kernel, from_input, wide, layer.blocks[0], size)
    add_unpacked(layer.recurrent_kernel, start(buffers.d_from_state), wide, layer.blocks[1], size)
    for side in range(len(layer.bias)):
        add_unpacked(
            layer.bias[side : side + 1], from_input + len(layer.kernel) * wide, wide, layer.blocks[side], size
        )


@inlined
def _step_forward(
    is_lstm: bool,
    gates: Pointer,
    size: int,
    state: Pointer,
    state_step: int,
    memory: Pointer,
    memory_step: int,
) -> None:
    for unit in range(0, size, WIDTH):
        if is_lstm:
            new = lstm_forward(gates + unit, size, memory + unit, memory + (memory_step + unit))
        else:
            new = gru_forward(gates + unit, size, load(state + unit))
        store(state + (state_step + unit), new)


@inlined
def _step_backward(
    is_lstm: bool, gates: Pointer, size: int, state: Pointer, memory: Pointer, memory_step: int,
    d_state: Pointer, d_memory: Pointer,
) -> None:  # fmt: skip
    for unit in range(0, size, WIDTH):
        given = load(d_state + unit)
        if is_lstm:
            direct = lstm_backward(
                gates + unit, size, memory + unit, memory + (memory_step + unit), given, d_memory + unit
            )
        else:
            direct = gru_backward(gates + unit, size, load(state + unit), given)
        store(d_state + unit, direct)


@inlined
def _step_of(array: Array, row: int, step: int, lengths: Array, direction: int) -> Pointer:
    place = lengths[row] - 1 - step if direction else step
    return start(array) + (row * array.shape[1] + place) * array.shape[2]


@inlined
def _output_of(outputs: Array, row: int, step: int, lengths: Array, layer: Layer, only_last: bool) -> Pointer:
    own = layer.direction * len(layer.recurrent_kernel)
    if only_last:
        return start(outputs) + (row * outputs.shape[2] + own)
    return _step_of(outputs, row, step, lengths, layer.direction) + own


@inlined
def _longest(lengths: Array) -> int:
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    return longest
