import numpy as np
import onnx
import onnxruntime
import pytest

from ultracker.model.graph_fork import forked


@pytest.fixture
def model():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        test (float[1] x) => (bool[1] small, float[1] short, float[1] long)
        <float[1] ten = {10}, float[1] three = {3}> {
            size = Abs(x)
            small = Less(size, ten)
            square = Mul(x, x)
            short = Neg(square)
            root = Sqrt(square)
            long = Add(root, three)
        }
    """)
    model.graph.CopyFrom(forked(model.graph, ["out"]))
    return model


@pytest.mark.parametrize(("x", "out"), [(2, -4), (-20, 23)])
def test_the_flag_chooses_the_outcome(model, x, out):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    assert session.run(["out"], {"x": np.float32([x])}) == [out]


def test_what_one_outcome_alone_needs_is_in_its_branch(model):
    branches = {each.name: each.g for each in model.graph.node[-1].attribute}
    graphs = model.graph, branches["then_branch"], branches["else_branch"]
    assert [[node.op_type for node in graph.node] for graph in graphs] == [
        ["Abs", "Less", "Mul", "If"],
        ["Neg"],
        ["Sqrt", "Add"],
    ]
    assert [[each.name for each in graph.initializer] for graph in graphs] == [
        ["ten"],
        [],
        ["three"],
    ]
