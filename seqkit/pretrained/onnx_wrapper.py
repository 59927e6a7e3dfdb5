"""Wrapping any ONNX image model in the input and output of a backbone."""

import numpy as np
from onnx import ModelProto, TensorProto, compose

from seqkit.errors import UserError
from seqkit.pretrained.onnx_builder import Nodes, features_output, pixels_input
from seqkit.runtime import open_session

FLOATS = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


def wrap_model(model: ModelProto, source: str, size: int, grid: bool) -> bytes:
    model = compose.add_prefix(model, "backbone/")  # its names may clash with ours
    session = open_session(model.SerializeToString())
    image, *others = session.get_inputs()
    fixed = [length if isinstance(length, int) and length > 0 else None for length in image.shape]
    sides = set(fixed[2:]) - {None}
    if others or image.type not in FLOATS or len(fixed) != 4 or fixed[1] not in (3, None) or len(sides) > 1:
        found = " and ".join(f"{value.type} {value.shape}" for value in session.get_inputs())
        problem = f"the model takes {found}. Export it with one input, of floats: [batch, 3, side, side]."
        raise UserError(problem, source)
    size = next(filter(None, sides), size)
    result = session.get_outputs()[0].name
    probe = np.zeros((fixed[0] or 1, 3, size, size), FLOATS[image.type])
    shape = session.run([result], {image.name: probe})[0].shape
    if len(shape) not in (2, 3, 4) or shape[0] != len(probe):
        expected = "[batch, channels, height, width], [batch, tokens, channels] or [batch, channels]"
        raise UserError(f"the model's first output is {list(shape)}, and must be {expected}.", source)

    graph, node = model.graph, Nodes()
    declared = next(value for value in graph.input if value.name == image.name)
    node("Cast", node.normalised_pixels(), to=declared.type.tensor_type.elem_type, output=image.name)
    node.nodes.extend(graph.node)
    x = node("Cast", result, to=TensorProto.FLOAT)
    if len(shape) == 4:
        x, steps, width = node.transpose(node.reshape(x, 0, 0, -1)), shape[2] * shape[3], shape[1]
    elif len(shape) == 3:
        steps, width = shape[1:]
    else:
        x, steps, width = node.reshape(x, 0, 1, -1), 1, shape[1]
    node("Identity", x if grid else node.mean_over_steps(x), output="features")

    batch = fixed[0] or "batch"
    graph.input.remove(declared)
    graph.input.insert(0, pixels_input(batch, size))
    del graph.node[:], graph.output[:]
    graph.node.extend(node.nodes)
    graph.output.append(features_output(batch, steps if grid else 1, width))
    serialized: bytes = model.SerializeToString()
    return serialized
