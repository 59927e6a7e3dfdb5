"""The forward and backward pass of a batch's slice, in one direction. No thread waits for another."""

from typing import NamedTuple

from seqkit.kernels.buffers import Array, Buffers
from seqkit.kernels.cells import gru_backward, gru_forward, lstm_backward, lstm_forward
from seqkit.kernels.jit import inlined, native
from seqkit.kernels.matmul import PANEL, Matrix, add_product
from seqkit.kernels.packing import add, add_unpacked, copy, pack, pack_transposed, zero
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
    """Fills `outputs`, which is (rows, steps or 1, directions × units), leaving the padding untouched.

    The initial state is in the buffers' first step.
    """
    gates, states, cell_states = buffers.gates, buffers.states, buffers.cell_states
    capacity, (chunk, rows, _), size = len(gates), buffers.d_inputs.shape, cell_states.shape[2]
    features, units = len(layer.kernel), len(layer.recurrent_kernel)
    columns, offset = layer.blocks.shape[1] * size, layer.blocks[1, 0] * size  # of the state's product
    from_input, from_state = _panels(buffers.from_input, features), _panels(buffers.from_state, units)
    _pack_weights(layer, buffers, size)
    steps = _max_length(lengths)
    for begin in range(0, steps, chunk):
        slot, count = begin % capacity, min(chunk, steps - begin)
        if begin and not slot:  # the buffers wrap around
            copy(start(states), _at(states, capacity, 0), states[0].size)
            copy(start(cell_states), _at(cell_states, capacity, 0), cell_states[0].size)
        for step in range(count):
            _read_step(values, lengths, begin + step, layer.direction, buffers, slot + step)
        add_product(
            _left(gates, slot), _left(buffers.inputs, slot), from_input, count * rows, features, columns
        )
        for step in range(begin, begin + count):
            now = slot + step - begin
            add_product(_left(gates, now, offset), _left(states, now), from_state, rows, units, columns)
            for row in range(rows):
                _step_forward(layer.is_lstm, buffers, now, row)
                if _is_output(step, lengths[row], only_last):
                    output = _output_at(outputs, row, step, lengths, layer, only_last)
                    copy(output, _at(states, now + 1, row), units)


@native
def backward(
    layer: Layer, d_values: Array, lengths: Array, d_outputs: Array, only_last: bool, buffers: Buffers
) -> None:
    """Leaves the weights' gradients in the buffers. An empty `d_values` skips the input's gradient."""
    gates, states, d_state = buffers.gates, buffers.states, _left(buffers.d_states, 0)
    (chunk, rows, _), size = buffers.d_inputs.shape, buffers.cell_states.shape[2]
    features, units = len(layer.kernel), len(layer.recurrent_kernel)
    columns, offset = layer.blocks.shape[1] * size, layer.blocks[1, 0] * size
    to_state = _panels(buffers.from_state, columns)
    pack_transposed(layer.recurrent_kernel, layer.blocks[2], size, to_state.first)
    if d_values.size:
        pack_transposed(layer.kernel, layer.blocks[0], size, start(buffers.from_input))
    for sums in (buffers.d_states, buffers.d_from_input, buffers.d_from_state):
        zero(start(sums), sums.size)
    d_from_input, d_from_state = _left(buffers.d_from_input, 0), _left(buffers.d_from_state, 0, offset)
    for end in range(_max_length(lengths), 0, -chunk):
        begin = max(end - chunk, 0)
        for step in range(end - 1, begin - 1, -1):
            for row in range(rows):
                if _is_output(step, lengths[row], only_last):
                    d_output = _output_at(d_outputs, row, step, lengths, layer, only_last)
                    add(_at(buffers.d_states, 0, row), d_output, units)
                _step_backward(layer.is_lstm, buffers, step, row)
            add_product(d_state, _left(gates, step, offset), to_state, rows, columns, size)
        count, inputs = (end - begin) * rows, _transposed(buffers.inputs, begin)
        add_product(
            d_from_state, _transposed(states, begin), _right(gates, begin, offset), units, count, columns
        )
        add_product(d_from_input, inputs, _right(gates, begin, 0), features + 1, count, 4 * size)
        if d_values.size:
            _input_gradient(d_values, lengths, begin, end, layer.direction, buffers, columns)


@inlined
def add_gradients(layer: Layer, buffers: Buffers) -> None:
    """Adds what `backward` left in the buffers to `layer`, whose arrays here hold gradients."""
    wide, size = buffers.gates.shape[2], buffers.cell_states.shape[2]
    add_unpacked(layer.kernel, start(buffers.d_from_input), wide, layer.blocks[0], size)
    add_unpacked(layer.recurrent_kernel, start(buffers.d_from_state), wide, layer.blocks[1], size)
    d_bias = _at(buffers.d_from_input, 0, len(layer.kernel))
    for side in range(len(layer.bias)):
        add_unpacked(layer.bias[side : side + 1], d_bias, wide, layer.blocks[side], size)


@native
def _pack_weights(layer: Layer, buffers: Buffers, size: int) -> None:
    pack(layer.kernel, layer.blocks[0], size, start(buffers.from_input))
    pack(layer.recurrent_kernel, layer.blocks[2], size, start(buffers.from_state))
    zero(start(buffers.bias), 4 * size)
    units = len(layer.recurrent_kernel)
    for side in range(len(layer.bias)):
        for gate in range(layer.blocks.shape[1]):
            bias = start(layer.bias) + (side * layer.bias.shape[1] + gate * units)
            add(start(buffers.bias) + layer.blocks[side, gate] * size, bias, units)


@inlined
def _read_step(values: Array, lengths: Array, step: int, direction: int, buffers: Buffers, slot: int) -> None:
    """Copies in a step's inputs, and initialises its gates' pre-activations to the bias."""
    features = values.shape[2]
    for row in range(len(lengths)):
        into = _at(buffers.inputs, slot, row)
        if step < lengths[row]:
            copy(into, _step_at(values, row, step, lengths, direction), features)
        else:
            zero(into, features)
        into[features] = 1
        copy(_at(buffers.gates, slot, row), start(buffers.bias), len(buffers.bias))


@inlined
def _input_gradient(
    d_values: Array, lengths: Array, begin: int, end: int, direction: int, buffers: Buffers, columns: int
) -> None:
    """Computes the gradient of a chunk's inputs."""
    d_inputs, rows, to_input = buffers.d_inputs, len(lengths), _panels(buffers.from_input, columns)
    zero(start(d_inputs), d_inputs.size)
    count = (end - begin) * rows
    add_product(_left(d_inputs, 0), _left(buffers.gates, begin), to_input, count, columns, d_inputs.shape[2])
    for row in range(rows):
        for step in range(begin, min(end, lengths[row])):
            into = _step_at(d_values, row, step, lengths, direction)
            copy(into, _at(d_inputs, step - begin, row), d_values.shape[2])


@inlined
def _step_forward(is_lstm: bool, buffers: Buffers, step: int, row: int) -> None:
    gates, size = _at(buffers.gates, step, row), buffers.cell_states.shape[2]
    state, next_state = _at(buffers.states, step, row), _at(buffers.states, step + 1, row)
    cell, next_cell = _at(buffers.cell_states, step, row), _at(buffers.cell_states, step + 1, row)
    for unit in range(0, size, WIDTH):
        if is_lstm:
            store(next_state + unit, lstm_forward(gates + unit, size, cell + unit, next_cell + unit))
        else:
            store(next_state + unit, gru_forward(gates + unit, size, load(state + unit)))


@inlined
def _step_backward(is_lstm: bool, buffers: Buffers, step: int, row: int) -> None:
    gates, size = _at(buffers.gates, step, row), buffers.cell_states.shape[2]
    cell, next_cell = _at(buffers.cell_states, step, row), _at(buffers.cell_states, step + 1, row)
    d_state, d_cell = _at(buffers.d_states, 0, row), _at(buffers.d_states, 1, row)
    for unit in range(0, size, WIDTH):
        d_h = load(d_state + unit)
        if is_lstm:
            direct = lstm_backward(gates + unit, size, cell + unit, next_cell + unit, d_h, d_cell + unit)
        else:
            direct = gru_backward(gates + unit, size, load(_at(buffers.states, step, row) + unit), d_h)
        store(d_state + unit, direct)


@inlined
def _at(array: Array, outer: int, inner: int) -> Pointer:
    return start(array) + (outer * array.shape[1] + inner) * array.shape[2]


@inlined
def _step_at(array: Array, row: int, step: int, lengths: Array, direction: int) -> Pointer:
    return _at(array, row, lengths[row] - 1 - step if direction else step)


@inlined
def _output_at(outputs: Array, row: int, step: int, lengths: Array, layer: Layer, only_last: bool) -> Pointer:
    both = _at(outputs, row, 0) if only_last else _step_at(outputs, row, step, lengths, layer.direction)
    return both + layer.direction * len(layer.recurrent_kernel)


@inlined
def _is_output(step: int, length: int, only_last: bool) -> bool:
    return step == length - 1 if only_last else step < length


@inlined
def _left(buffer: Array, step: int, column: int = 0) -> Matrix:
    """Returns the rows from this step on, as the result of a product or its left operand."""
    return Matrix(_at(buffer, step, 0) + column, buffer.shape[2], 1)


@inlined
def _transposed(buffer: Array, step: int) -> Matrix:
    return Matrix(_at(buffer, step, 0), 1, buffer.shape[2])


@inlined
def _right(buffer: Array, step: int, column: int) -> Matrix:
    return Matrix(_at(buffer, step, 0) + column, buffer.shape[2], PANEL)


@inlined
def _panels(packed: Array, depth: int) -> Matrix:
    return Matrix(start(packed), PANEL, depth * PANEL)


@inlined
def _max_length(lengths: Array) -> int:
    maximum = 0
    for length in lengths:
        maximum = max(maximum, length)
    return maximum
