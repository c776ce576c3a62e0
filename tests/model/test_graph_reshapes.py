import numpy as np
import onnx
import onnxruntime
import pytest

from ultracker.model.graph_reshapes import without_needless_reshapes


def model_of(output, body):
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 18]>
        test (float[3] a, float[3] b) => ({output} out)
        <int64[1] front = {{0}}, int64[1] back = {{1}}, int64[1] two = {{2}},
        int64[1] three = {{3}}, int64[1] four = {{4}}, int64[1] six = {{6}}>
        {{ {body} }}
    """)


def run(model):
    inputs = {"a": np.float32([1, 2, 3]), "b": np.float32([10, 200, 3000])}
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]


@pytest.mark.parametrize(
    ("output", "body", "nodes"),
    [
        ("float[1, 3]", "x = Unsqueeze(a, front) y = Unsqueeze(b, front) z = Add(x, y)", 3),
        ("float[3, 1]", "x = Unsqueeze(a, back) y = Squeeze(x, back) z = Unsqueeze(y, back)", 2),
        ("float[3]", "x = Concat<axis=0>(a, b) y, z = Split<axis=0, num_outputs=2>(x)", 1),
        ("float[3]", "x = Concat<axis=0>(a, b) z = Slice(x, three, six, front, back)", 1),
        # This part lies across the join.
        ("float[2]", "x = Concat<axis=0>(a, b) z = Slice(x, two, four, front, back)", 3),
        ("float[3, 1]", "x = Unsqueeze(a, front) z = Transpose<perm=[1, 0]>(x)", 2),
        # Here the shapes decide which elements meet.
        ("float[3, 3]", "x = Unsqueeze(a, back) y = Unsqueeze(b, front) z = Add(x, y)", 4),
    ],
)
def test_only_needless_reshapes_go(output, body, nodes):
    model = model_of(output, f"{body} out = Neg(z)")
    graph = without_needless_reshapes(model)
    fewer = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=8)
    np.testing.assert_array_equal(run(fewer), run(model), strict=True)
    assert len(graph.node) == nodes
