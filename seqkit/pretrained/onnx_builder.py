"""What the graphs of all backbones are written with."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]).reshape(3, 1, 1)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225]).reshape(3, 1, 1)


class Nodes:
    """Each method adds nodes, and gives the name of their result."""

    def __init__(self) -> None:
        self.written: list[NodeProto] = []

    def __call__(self, op: str, *inputs: str, to_name: str = "", **attributes: Any) -> str:
        name = to_name or f"{op}_{len(self.written)}"
        self.written.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        return self("Constant", value=numpy_helper.from_array(np.asarray(values, dtype)))

    def reshape(self, x: str, *shape: int) -> str:
        """A 0 keeps that axis as it is."""
        return self("Reshape", x, self.constant(shape, np.int64))

    def normalised_pixels(self) -> str:
        """(batch, 3, size, size)"""
        x = self("Transpose", self("Cast", "pixels", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
        x = self("Sub", x, self.constant(255 * IMAGENET_MEAN))
        return self("Div", x, self.constant(255 * IMAGENET_DEVIATION))

    def swap(self, x: str) -> str:
        """(batch, steps, width) to (batch, width, steps), or back."""
        return self("Transpose", x, perm=[0, 2, 1])

    def mean_step(self, x: str) -> str:
        """(batch, 1, width). ReduceMean is spelled differently from one opset to another."""
        return self.swap(self("GlobalAveragePool", self.swap(x)))


def pixels_input(batch: int | str, size: int) -> ValueInfoProto:
    return helper.make_tensor_value_info("pixels", TensorProto.UINT8, [batch, size, size, 3])


def features_output(batch: int | str, steps: int, width: int) -> ValueInfoProto:
    return helper.make_tensor_value_info("features", TensorProto.FLOAT, [batch, steps, width])
