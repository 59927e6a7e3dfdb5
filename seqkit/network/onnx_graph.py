"""ONNX export, which follows a network's symbolic Keras operations.

Keras's own exporter takes over a second, and turns a GRU, or an LSTM with lengths, into a slow loop.
"""

from typing import Any

import keras
import numpy as np
import onnx
from onnx import helper, numpy_helper

from seqkit.network.internals import source_of
from seqkit.network.model import Network
from seqkit.network.onnx_ops import OPS, Op, Writer
from seqkit.network.onnx_recurrence import FusedRecurrence, recur_fused
from seqkit.network.padding import Tensor
from seqkit.recipe.chain import Form

OPSET = 20
IR_VERSION = 9  # the oldest that has this opset, for older runtimes
KEYWORDS = ("reverse", "initial_state")  # the keyword arguments of a call that affect its output


def to_onnx(network: Network) -> dict[str, bytes]:
    """Returns each of the network's graphs, serialised, by name."""
    graphs = {"model": _serialize(*network.trace(recur_fused))}
    if network.decoder:
        graphs["decoder"] = _serialize(*network.trace_decoder(recur_fused))
    if not network.blueprint.why_no_steps and network.blueprint.head.form is not Form.CAUSAL:
        graphs["step"] = _serialize(*network.trace_steps(recur_fused))  # a causal model needs none
    return graphs


def attention_to_onnx(network: Network) -> bytes | None:
    """Returns a graph of the decoder's attention weights, if it has any. No run stores it."""
    traced = network.trace_attention(recur_fused)
    return _serialize(*traced) if traced else None


def _serialize(inputs: dict[str, Tensor], outputs: dict[str, Tensor]) -> bytes:
    graph = _GraphWriter(inputs).graph(outputs)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="seqkit")
    return bytes(model.SerializeToString())


class _GraphWriter(Writer):
    def __init__(self, inputs: dict[str, Tensor], prefix: str = "") -> None:
        self.inputs, self.prefix = inputs, prefix  # a subgraph may not reuse a name of its parent
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names = {id(tensor): name for name, tensor in inputs.items()}

    def graph(self, outputs: dict[str, Tensor]) -> onnx.GraphProto:
        for name, tensor in outputs.items():
            self.nodes.append(helper.make_node("Identity", [self.name_of(tensor)], [name]))
        ins, outs = ([self._value_info(*named) for named in side.items()] for side in (self.inputs, outputs))
        return helper.make_graph(self.nodes, f"{self.prefix}seqkit", ins, outs, self.constants)

    def subgraph(self, inputs: list[Tensor], outputs: list[Tensor]) -> onnx.GraphProto:
        prefix = f"body{len(self.nodes)}_"
        writer = _GraphWriter({f"{prefix}in{index}": tensor for index, tensor in enumerate(inputs)}, prefix)
        return writer.graph({f"{prefix}out{index}": tensor for index, tensor in enumerate(outputs)})

    def name_of(self, value: Any, dtype: str = "float32") -> str:
        if isinstance(value, str):
            return value
        if not isinstance(value, keras.KerasTensor):
            self.constants.append(
                numpy_helper.from_array(np.asarray(value, dtype), f"{self.prefix}c{len(self.constants)}")
            )
            return str(self.constants[-1].name)
        if id(value) not in self.names:
            self._write_source_of(value)
        return self.names[id(value)]

    def add_node(self, op: str, inputs: list[Any], wanted: list[bool], **attributes: Any) -> list[str]:
        input_names = [self.name_of(value) for value in inputs]
        stem = f"{self.prefix}{op}{len(self.nodes)}"
        output_names = [f"{stem}_{number}" if used else "" for number, used in enumerate(wanted)]
        self.nodes.append(helper.make_node(op, input_names, output_names, **attributes))
        return output_names

    def _write_source_of(self, tensor: Tensor) -> None:
        # Inputs first, from a stack: a deep chain would exceed Python's limit on recursion.
        pending = [tensor]
        while pending:
            call = source_of(pending[-1])
            if unwritten := [value for value in call.inputs if id(value) not in self.names]:
                pending.append(unwritten[0])
                continue
            pending.pop()
            keywords = {key: value for key, value in call.kwargs.items() if key in KEYWORDS}
            output_names = _translation_of(call.operation)(self, call.operation, *call.args, **keywords)
            names = [output_names] if isinstance(output_names, str) else output_names
            self.names |= {id(output): name for output, name in zip(call.outputs, names, strict=True)}

    def _value_info(self, name: str, tensor: Tensor) -> onnx.ValueInfoProto:
        shape = [f"{self.prefix}batch", *(size or f"{name}_steps" for size in tensor.shape[1:])]
        dtype = helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype))
        return helper.make_tensor_value_info(name, dtype, shape)


def _translation_of(operation: Any) -> Op:
    if isinstance(operation, FusedRecurrence):
        return operation.write
    if (name := type(operation).__name__) not in OPS:
        raise NotImplementedError(f"Keras's {name} has no ONNX form. Add it to OPS in network/onnx_ops.py.")
    return OPS[name]
