"""Builds ONNX models with random weights, in the shapes of real ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from modules import Array
from onnx import helper, numpy_helper


class Graph:
    """A model of one f32 input, `x`, under construction."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        # Those of results that ONNX cannot infer.
        self.types: list[Any] = []
        self.random = np.random.default_rng(0)

    def constant(self, array: Array) -> str:
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def normal(self, shape: Sequence[int], terms: int, dtype: str = "f4") -> str:
        """Weights that keep the size of a sum of so many terms."""
        return self.constant((self.random.standard_normal(shape) / terms**0.5).astype(dtype))

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"y{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def model(self, x: Sequence[int], y: Sequence[int]) -> Any:
        ends = [("x", x), (self.nodes[-1].output[0], y)]
        first, last = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in ends)
        graph = helper.make_graph(self.nodes, "main", [first], [last], self.weights, value_info=self.types[:-1])
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)


def resnet18() -> Any:
    """As an exporter leaves it, with each batch normalization folded into its convolution."""
    graph = Graph()

    def convolution(x: str, inputs: int, outputs: int, side: int, step: int) -> str:
        filters = graph.normal([outputs, inputs, side, side], inputs * side * side)
        window = {"kernel_shape": [side] * 2, "strides": [step] * 2, "pads": [side // 2] * 4}
        return graph.add("Conv", x, filters, graph.normal([outputs], 100), **window)

    x, channels = graph.add("Relu", convolution("x", 3, 64, 7, 2)), 64
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for wider in [64, 64, 128, 128, 256, 256, 512, 512]:
        step = wider // channels
        y = graph.add("Relu", convolution(x, channels, wider, 3, step))
        shortcut = convolution(x, channels, wider, 1, step) if step > 1 else x
        x = graph.add("Relu", graph.add("Add", convolution(y, wider, wider, 3, 1), shortcut))
        channels = wider
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.add("Gemm", x, graph.normal([1000, 512], 512), graph.normal([1000], 100), transB=1)
    return graph.model([1, 3, 224, 224], [1, 1000])


def feed_forward(kind: str) -> Any:
    """One token through a gated layer. Its weights are `f32`, `mixed` f16, `f16` or `nbits`."""
    graph, width, inner = Graph(), 1024, 2816

    def linear(x: str, k: int, n: int) -> str:
        if kind == "nbits":
            codes = graph.constant(graph.random.integers(0, 256, (n, k // 32, 16), "u1"))
            scales = graph.normal([n * k // 32], 21 * k)
            sizes = {"K": k, "N": n, "bits": 4, "block_size": 32}
            zeros = graph.constant(graph.random.integers(0, 256, n * k // 64, "u1"))
            y = graph.add("MatMulNBits", x, codes, scales, zeros, domain="com.microsoft", **sizes)
            graph.types.append(helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [1, 1, n]))
            return y
        weights = graph.normal([k, n], k, "f4" if kind == "f32" else "f2")
        if kind == "mixed":
            weights = graph.add("Cast", weights, to=onnx.TensorProto.FLOAT)
        return graph.add("MatMul", x, weights)

    x = graph.add("Cast", "x", to=onnx.TensorProto.FLOAT16) if kind == "f16" else "x"
    gate = linear(x, width, inner)
    gate = graph.add("Mul", gate, graph.add("Sigmoid", gate))
    y = linear(graph.add("Mul", gate, linear(x, width, inner)), inner, width)
    if kind == "f16":
        graph.add("Cast", y, to=onnx.TensorProto.FLOAT)
    return graph.model([1, 1, width], [1, 1, width])
