"""Making an ONNX graph that computes two outcomes compute only the one that it will use."""

from collections.abc import Iterable, Sequence

import onnx
from onnx import helper


def forked(graph: onnx.GraphProto, names: Sequence[str]) -> onnx.GraphProto:
    """From a graph whose outputs are a flag, the outcome if it is set, and the other outcome.

    The result gives one outcome, under `names`. What both need is computed once, before the fork.
    """
    flag, *outputs = graph.output
    outcomes = outputs[: len(names)], outputs[len(names) :]
    for_flag, for_then, for_else = (_needed(graph, each) for each in ([flag], *outcomes))
    shared = for_flag | (for_then & for_else)
    then_branch, else_branch = (
        _part(graph, needed - shared, name, outcome)
        for needed, name, outcome in zip((for_then, for_else), "te", outcomes, strict=True)
    )
    types = (each.type for each in outcomes[0])
    whole = _part(graph, shared, graph.name, map(helper.make_value_info, names, types, strict=True))
    whole.input.extend(graph.input)
    whole.node.append(
        helper.make_node("If", [flag.name], names, then_branch=then_branch, else_branch=else_branch)
    )
    return whole


def _needed(graph: onnx.GraphProto, outputs: Iterable[onnx.ValueInfoProto]) -> set[str]:
    """The names of all the values from which `outputs` are computed, and their own."""
    needed = {each.name for each in outputs}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input, node.output)
    return needed - {""}


def _part(
    graph: onnx.GraphProto, values: set[str], name: str, outputs: Iterable[onnx.ValueInfoProto]
) -> onnx.GraphProto:
    nodes = [node for node in graph.node if values.intersection(node.output)]
    constants = [each for each in graph.initializer if each.name in values]
    return helper.make_graph(nodes, name, [], list(outputs), constants)
