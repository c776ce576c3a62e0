"""Dropping the reshapes that an ONNX graph does not need.

Most of a traced step works on a few numbers, where a reshape costs as much as the arithmetic. An
elementwise operator can often take its inputs as they were before it, so each reshape is put off
until some operator does depend on the shape.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

type Shape = tuple[int, ...]

_RESHAPES = {"Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_ELEMENTWISE = {
    *("Abs", "Add", "Cast", "Clip", "Div", "Exp", "Floor", "Log", "Max", "Min", "Mod", "Mul"),
    *("Neg", "Reciprocal", "Sigmoid", "Sqrt", "Sub", "And", "Equal", "Greater", "Less", "Not"),
    *("Or", "Where"),
}


class _Held(NamedTuple):
    """The tensor that has a value's elements, in their order but perhaps in another shape."""

    name: str
    shape: Shape


def without_needless_reshapes(model: onnx.ModelProto) -> onnx.GraphProto:
    """The model's graph, which gives the same outputs from fewer nodes."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    rewriter, outputs = _Rewriter(graph), {each.name for each in graph.output}
    for node in graph.node:
        if outputs & set(node.output) or not rewriter.put_off(node):
            rewriter.keep(node)
    used = {name for node in rewriter.nodes for name in node.input}
    constants = [each for each in graph.initializer if each.name in used]
    return helper.make_graph(rewriter.nodes, graph.name, graph.input, graph.output, constants)


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph, self.nodes = graph, list[onnx.NodeProto]()
        self.shapes = {each.name: tuple(each.dims) for each in graph.initializer}
        for value in (*graph.input, *graph.value_info):
            tensor = value.type.tensor_type
            if tensor.HasField("shape") and all(side.dim_value for side in tensor.shape.dim):
                self.shapes[value.name] = tuple(side.dim_value for side in tensor.shape.dim)
        self.held = {name: _Held(name, shape) for name, shape in self.shapes.items()}
        self.reshaped: dict[tuple[str, Shape], str] = {}

    def put_off(self, node: onnx.NodeProto) -> bool:
        """Take a node's inputs as they are held, if their shapes make no difference to it."""
        inputs, output = [name for name in node.input if name], node.output[0]
        if not all(name in self.shapes for name in (*inputs, output)):
            return False
        held = [self.held[name] for name in inputs]
        if node.op_type in _RESHAPES:
            self.held[output] = held[0]
            return True
        shapes = [each.shape for each in held]
        if node.op_type not in _ELEMENTWISE or not _pair_alike(
            shapes, [self.shapes[name] for name in inputs]
        ):
            return False
        node.input[:] = [name and self.held[name].name for name in node.input]
        self.held[output] = _Held(output, np.broadcast_shapes(*shapes))
        self.nodes.append(node)
        return True

    def keep(self, node: onnx.NodeProto) -> None:
        """Give a node its inputs in the shapes that it was traced with."""
        node.input[:] = list(map(self._as_traced, node.input))
        self.nodes.append(node)

    def _as_traced(self, name: str) -> str:
        if name not in self.held:
            return name
        (source, shape), wanted = self.held[name], self.shapes[name]
        if shape == wanted:
            return source
        if (source, wanted) not in self.reshaped:
            sides = numpy_helper.from_array(np.array(wanted, np.int64), f"{name} sides")
            self.graph.initializer.append(sides)
            result = self.reshaped[source, wanted] = f"{name} reshaped"
            self.nodes.append(helper.make_node("Reshape", [source, sides.name], [result]))
        return self.reshaped[source, wanted]


def _pair_alike(first: Sequence[Shape], second: Sequence[Shape]) -> bool:
    """Whether broadcasting brings the same elements together under both lists of shapes."""

    def pairing(shapes: Sequence[Shape]) -> list[np.ndarray]:
        places = (np.arange(prod(shape)).reshape(shape) for shape in shapes)
        return [each.ravel() for each in np.broadcast_arrays(*places)]

    if first == second:
        return True
    try:
        # Shapes that do not belong together can broadcast to something vast.
        same_size = prod(np.broadcast_shapes(*first)) == prod(np.broadcast_shapes(*second))
    except ValueError:
        return False
    return same_size and all(map(np.array_equal, pairing(first), pairing(second), strict=True))
