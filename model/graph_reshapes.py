"""Dropping the reshapes that an ONNX graph does not need.

Most of a traced step works on a few numbers, where a reshape costs as much as the arithmetic. Many
operators can take their inputs as they were before it, so each reshape is put off until one does
depend on the shape. A part is not cut out of a join again either, as a size would be from a box.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

type Shape = tuple[int, ...]
type Span = tuple[int, int]

# Each of these only reshapes, if it gives as many values as it takes.
_RESHAPES = {"Concat", "Expand", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_ELEMENTWISE = {
    *("Abs", "Add", "Cast", "Clip", "Cos", "Div", "Exp", "Floor", "Log", "Max", "Min", "Mod"),
    *("Mul", "Neg", "Reciprocal", "Round", "Sigmoid", "Sin", "Sqrt", "Sub"),
    *("And", "Equal", "Greater", "Less", "Not", "Or", "Where"),
}


class _Held(NamedTuple):
    """The tensor that has a value's elements, in their order but perhaps in another shape."""

    name: str
    shape: Shape


def without_needless_reshapes(model: onnx.ModelProto) -> onnx.GraphProto:
    """The model's graph, which gives the same outputs from fewer nodes."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    rewriter, used = _Rewriter(graph), {each.name for each in graph.output}
    for node in graph.node:
        if used & set(node.output) or not rewriter.put_off(node):
            rewriter.keep(node)
    nodes = []
    for node in reversed(rewriter.nodes):
        if used & set(node.output):
            nodes.append(node)
            used |= set(node.input)
    constants = [each for each in graph.initializer if each.name in used]
    return helper.make_graph(nodes[::-1], graph.name, graph.input, graph.output, constants)


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph, self.nodes = graph, list[onnx.NodeProto]()
        self.constants = {each.name: each for each in graph.initializer}
        self.shapes = {each.name: tuple(each.dims) for each in graph.initializer}
        for value in (*graph.input, *graph.value_info):
            tensor = value.type.tensor_type
            if tensor.HasField("shape") and all(side.dim_value for side in tensor.shape.dim):
                self.shapes[value.name] = tuple(side.dim_value for side in tensor.shape.dim)
        self.held = {name: _Held(name, shape) for name, shape in self.shapes.items()}
        self.reshaped: dict[_Held, str] = {}
        self.parts: dict[tuple[str, Span], _Held] = {}

    def put_off(self, node: onnx.NodeProto) -> bool:
        """Take a node's inputs as they are held, if their shapes make no difference to it."""
        if not all(name in self.shapes for name in (*node.input, *node.output) if name):
            return False
        if self._only_reshapes(node):
            self.held[node.output[0]] = self.held[node.input[0]]
            return True
        if node.op_type == "Concat":
            self._note_parts(node)
        if node.op_type in {"Slice", "Split"}:
            return self._cut(node)
        return node.op_type in _ELEMENTWISE and self._pair(node)

    def keep(self, node: onnx.NodeProto) -> None:
        """Give a node its inputs in the shapes that it was traced with."""
        node.input[:] = [
            self._shaped(name, self.shapes[name]) if name in self.held else name
            for name in node.input
        ]
        self.nodes.append(node)

    def _only_reshapes(self, node: onnx.NodeProto) -> bool:
        before, after = self.shapes[node.input[0]], self.shapes[node.output[0]]
        if node.op_type == "Transpose":
            moved = [axis for axis in helper.get_node_attr_value(node, "perm") if before[axis] > 1]
            return moved == sorted(moved)
        takes_one = node.op_type == "Gather" and prod(self.shapes[node.input[1]]) == 1
        return (takes_one or node.op_type in _RESHAPES) and prod(before) == prod(after)

    def _pair(self, node: onnx.NodeProto) -> bool:
        inputs = [name for name in node.input if name]
        shapes = [self.held[name].shape for name in inputs]
        if not _pair_alike(shapes, [self.shapes[name] for name in inputs]):
            return False
        node.input[:] = [name and self.held[name].name for name in node.input]
        self.held[node.output[0]] = _Held(node.output[0], np.broadcast_shapes(*shapes))
        self.nodes.append(node)
        return True

    def _note_parts(self, join: onnx.NodeProto) -> None:
        output = join.output[0]
        if self._is_outermost(output, helper.get_node_attr_value(join, "axis")):
            for span, name in zip(self._spans(join.input), join.input, strict=True):
                self.parts[output, span] = self.held[name]

    def _cut(self, node: onnx.NodeProto) -> bool:
        """A Slice or Split that undoes a Concat gives the parts that were joined."""
        wanted = [(self.held[node.input[0]].name, span) for span in self._spans_cut(node)]
        if not wanted or not all(each in self.parts for each in wanted):
            return False
        for name, part in zip(node.output, wanted, strict=True):
            self.held[name] = self.parts[part]
        return True

    def _spans_cut(self, node: onnx.NodeProto) -> list[Span]:
        """Where a Slice's or Split's outputs lie in its flat input, if each is one run of it."""
        source, *arguments = node.input
        if node.op_type == "Split":
            outermost = self._is_outermost(source, helper.get_node_attr_value(node, "axis"))
            return self._spans(node.output) if outermost else []
        match [numpy_helper.to_array(self.constants[name]).tolist() for name in arguments]:
            case [[start], _, [axis], [1]] if self._is_outermost(source, axis):
                shape = self.shapes[source]
                first = start % shape[axis] * prod(shape) // shape[axis]
                return [(first, first + prod(self.shapes[node.output[0]]))]
        return []

    def _spans(self, names: Sequence[str]) -> list[Span]:
        """Where values lie when they are laid end to end."""
        return list(pairwise(accumulate((prod(self.shapes[name]) for name in names), initial=0)))

    def _is_outermost(self, name: str, axis: int) -> bool:
        return prod(self.shapes[name][:axis]) == 1

    def _shaped(self, name: str, shape: Shape) -> str:
        source = self.held[name]
        if source.shape == shape:
            return source.name
        if (wanted := _Held(source.name, shape)) not in self.reshaped:
            result = self.reshaped[wanted] = f"{source.name} as {shape}"
            sides = numpy_helper.from_array(np.array(shape, np.int64), f"sides of {result}")
            self.graph.initializer.append(sides)
            self.nodes.append(helper.make_node("Reshape", [source.name, sides.name], [result]))
        return self.reshaped[wanted]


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
