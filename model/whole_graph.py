"""The whole tracker as one ONNX graph, traced from the loop that also runs eagerly.

docs/runtime.md describes the graph's inputs and outputs.
"""

import io
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ultracker.model.core.devices import own_torch_settings
from ultracker.model.core.raw_frame import RawFrame
from ultracker.model.errors import InputError
from ultracker.model.graph_fork import forked
from ultracker.model.graph_reshapes import without_needless_reshapes
from ultracker.model.tracking.loop import Estimate
from ultracker.model.tracking.resizing import SizedLoop, SizedState
from ultracker.model.tracking.state import leaves, map_state
from ultracker.model.weights import Weights
from ultracker.runtime.engine import RIVAL_VALUES
from ultracker.runtime.graph_engine import FORMAT, FORMAT_KEY

_OPSET = 18
# The last value of a state asks for a search. The empty branches are filled with traced functions.
_FRAME = f"""
<ir_version: 8, opset_import: ["": {_OPSET}]>
ultracker (
    uint8[height, width, depth] image, int64[3] channels, float[4] box, float[length] state,
    float[count, {RIVAL_VALUES}] rivals
) => (float[6] result, float[next_length] next_state)
<int64[1] last = {{-1}}, int64 zero = {{0}}> {{
    shape = Shape(image)
    bytes = Reshape(image, last)
    length = Size(state)
    is_new = Equal(length, zero)
    result, next_state = If(is_new) <
        then_branch = start () => () {{}},
        else_branch = follow () => (float[6] followed, float[n] followed_state) {{
            wish = Gather(state, last)
            wants_search = Cast<to = 9>(wish)
            searched = If(wants_search) <
                then_branch = search () => () {{}},
                else_branch = skip () => (float[n] unchanged) {{ unchanged = Identity(state) }}
            >
        }}
    >
}}
"""


def whole_graph(weights: Weights) -> bytes:
    """The ONNX file of a tracker, for one target a call."""
    if not weights.method.exports:
        raise InputError(f"The {weights.method.name} tracker cannot be written as one graph.")
    with own_torch_settings(), torch.inference_mode(False), torch.no_grad():
        flat = _FlatLoop(weights)
        frame, state = flat.frame, flat.start(*flat.frame.values(), flat.box)[1]
        start = _trace(flat.start, frame | {"box": flat.box}, ["first", "first_state"])
        rivals = {"rivals": torch.zeros(2, RIVAL_VALUES)}
        search = _trace(flat.search, frame | {"state": state} | rivals, ["moved_state"])
        inputs, outputs = frame | {"searched": state} | rivals, ["followed", "followed_state"]
        if flat.fork(*inputs.values()):
            ways = [f"{way}_{name}" for way in ("short", "long") for name in outputs]
            step = forked(_trace(flat.fork, inputs, ["easy", *ways]), outputs)
        else:
            step = _trace(flat.step, inputs, outputs)

    model = onnx.parser.parse_model(_FRAME)
    start_branch, follow = (attribute.g for attribute in model.graph.node[-1].attribute)
    search_branch = follow.node[-1].attribute[0].g
    for branch, traced in ((start_branch, start), (search_branch, search), (follow, step)):
        _fill(branch, traced)
    onnx.helper.set_model_props(model, {FORMAT_KEY: str(FORMAT)})
    return bytes(model.SerializeToString())


class _FlatLoop:
    """A loop for one target, with its state packed into one vector."""

    def __init__(self, weights: Weights) -> None:
        self.loop = SizedLoop(
            weights.method.loop(weights.network(), weights.tracker, torch.device("cpu"))
        )
        self.frame = {
            "bytes": torch.zeros(48, dtype=torch.uint8),
            "shape": torch.tensor([4, 4, 3]),
            "channels": torch.arange(3),
        }
        self.box = torch.ones(4)
        self.layout = self.loop.start(RawFrame.of(*self.frame.values()), self.box[None])
        self.lengths = [leaf.numel() for leaf in leaves(self.layout)]

    def start(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *frame, box = inputs
        state = self.loop.start(RawFrame.of(*frame), box[None])
        return torch.cat([box, torch.tensor([1.0, 0])]), self._packed(state, torch.zeros(1))

    def search(self, *inputs: Tensor) -> Tensor:
        *frame, state, rivals = inputs
        moved = self.loop.search_frame(self._unpacked(state), RawFrame.of(*frame), rivals[None])
        return self._packed(moved, torch.zeros(1))

    def step(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *frame, state, rivals = inputs
        return self._outputs(
            *self.loop.step(self._unpacked(state), RawFrame.of(*frame), rivals[None])
        )

    def fork(self, *inputs: Tensor) -> tuple[Tensor, ...] | None:
        *frame, state, rivals = inputs
        fork = self.loop.fork(self._unpacked(state), RawFrame.of(*frame), rivals[None])
        return fork and (fork.easy, *self._outputs(*fork.short), *self._outputs(*fork.long))

    def _outputs(self, state: SizedState, estimate: Estimate) -> tuple[Tensor, Tensor]:
        box, *flags, wish = estimate
        return torch.cat([box[0], *(each.float() for each in flags)]), self._packed(state, wish)

    def _packed(self, state: SizedState, wants_search: Tensor) -> Tensor:
        return torch.cat([leaf.reshape(-1).float() for leaf in (*leaves(state), wants_search)])

    def _unpacked(self, state: Tensor) -> SizedState:
        parts = iter(state.split([*self.lengths, 1]))
        return map_state(
            lambda like: next(parts).view([int(side) for side in like.shape]).to(like.dtype),
            self.layout,
        )


def _where(chosen: Tensor, condition: Tensor, other: Any) -> Tensor:
    if chosen.dtype == torch.bool:  # for which onnxruntime has no Where
        return (condition & chosen) | torch.logical_and(~condition, other)
    return torch.where(condition, chosen, other)


class _PlainerOperations(TorchFunctionMode):
    """Stands in for operations that the exporter lacks, or writes out at several times the cost."""

    _PLAINER: ClassVar[dict[Any, Callable[..., Tensor]]] = {
        Tensor.mT.__get__: lambda x: x.transpose(-2, -1),  # type: ignore[attr-defined]
        Tensor.lerp: lambda start, end, weight: start + (end - start) * weight,
        Tensor.where: _where,
        Tensor.square: lambda x: x * x,
        Tensor.chunk: lambda x, count, axis: x.split(int(x.shape[axis]) // count, axis),
        functional.softshrink: lambda x, limit: x - x.clamp(-limit, limit),
        Tensor.addcmul: lambda total, a, b: total + a * b,
        # An expanded constant would be stored, and read, once for each product.
        Tensor.bmm: lambda a, b: (a if a.stride(0) else a[0]) @ b,
    }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._PLAINER.get(func, func)(*args, **(kwargs or {}))


def _trace(
    function: Callable[..., object], inputs: Mapping[str, Tensor], outputs: list[str]
) -> onnx.GraphProto:
    """A function's graph, with its constants folded."""
    module, traced = nn.Module(), io.BytesIO()

    def forward(*values: Tensor) -> object:
        with _PlainerOperations():
            return function(*values)

    module.forward = forward
    free = {name: [0] for name in ("bytes", "rivals") if name in inputs}
    # The tracing exporter takes a tenth of the newer one's time, and warns of every `len`.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=free,
            opset_version=_OPSET,
            dynamo=False,
        )
    # Dropping reshapes leaves nodes that repeat each other, or that nothing reads.
    model = _folded(traced.getvalue())
    model.graph.CopyFrom(without_needless_reshapes(model))
    return _folded(model.SerializeToString()).graph


def _folded(model: bytes) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        # The basic level uses only standard operators, and nothing of this processor.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.intra_op_num_threads = 1
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def _fill(branch: onnx.GraphProto, traced: onnx.GraphProto) -> None:
    """Append a traced graph to a branch, under names that no other branch has.

    Each branch has its own constants: onnxruntime repacks only those for its fastest convolutions.
    """
    names = {"": ""} | {each.name: each.name for each in (*traced.input, *traced.output)}

    def renamed(name: str) -> str:
        return names.setdefault(name, f"{branch.name}{len(names)}")

    def rename(graph: onnx.GraphProto) -> None:
        for value in (*graph.initializer, *graph.output):
            value.name = renamed(value.name)
        for node in graph.node:
            node.name = ""
            for edges in (node.input, node.output):
                edges[:] = list(map(renamed, edges))
            for attribute in node.attribute:
                rename(attribute.g)

    rename(traced)
    branch.initializer.extend(traced.initializer)
    branch.node.extend(traced.node)
    if not branch.output:
        branch.output.extend(traced.output)
