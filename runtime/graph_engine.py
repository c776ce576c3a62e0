"""Running an exported tracker in onnxruntime, each target on one thread."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ultracker.runtime.cores import cores
from ultracker.runtime.engine import RIVAL_VALUES, Result
from ultracker.runtime.errors import InputError
from ultracker.runtime.inputs import Box, Picture

BUNDLED_GRAPH = Path(__file__).with_name("bundled.onnx")
FORMAT_KEY, FORMAT = "ultracker", 1

Floats = NDArray[np.float32]
# Repeating these passes would only slow the start.
_DONE_AT_EXPORT = (
    "CommonSubexpressionElimination",
    "ConstantFolding",
    "ConstantSharing",
    "Level1_RuleBasedTransformer",
    "ReshapeFusion",
    "TransposeOptimizer",
)
# Each of these adds a fiftieth of a second to the start, and saves a frame next to nothing.
_NOT_WORTH_A_PASS = (
    "ConvActivationFusion",
    "GatherSliceToSplitFusion",
    "GemmActivationFusion",
    "MatMulScaleFusion",
    "MatmulTransposeFusion",
)
_NO_STATE, _NO_BOX = np.zeros(0, np.float32), np.zeros(4, np.float32)
_NO_RIVALS = np.zeros((1, RIVAL_VALUES), np.float32)


class GraphEngine:
    def __init__(self, graph: bytes, name: object = "The graph") -> None:
        options = onnxruntime.SessionOptions()
        # A frame is too little work to share, and a session with no threads survives a fork.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # Optimise once, and not again until nothing changes.
        options.add_session_config_entry("session.graph_optimizations_loop_level", "0")
        skipped = _DONE_AT_EXPORT + _NOT_WORTH_A_PASS
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, ["CPUExecutionProvider"], disabled_optimizers=skipped
            )
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise InputError(f"{name} is damaged, or is not an ONNX file: {error}") from None
        if self._session.get_modelmeta().custom_metadata_map.get(FORMAT_KEY) != str(FORMAT):
            raise InputError(f"{name} is not a whole tracker: export one with --whole.")
        self._states: list[Floats] = []

    def add(self, pictures: Sequence[Picture], boxes: Sequence[Box]) -> None:
        self._states += _for_each(lambda at: self._start(pictures[at], boxes[at]), len(boxes))

    def restart(self, index: int, picture: Picture, box: Box) -> None:
        self._states[index] = self._start(picture, box)

    def keep(self, indices: Sequence[int]) -> None:
        self._states = [self._states[index] for index in indices]

    def step(self, pictures: Sequence[Picture], rivals: Floats) -> list[Result]:
        def advance(at: int) -> Result:
            result, self._states[at] = self._run(
                pictures[at], _NO_BOX, self._states[at], rivals[at]
            )
            x, y, w, h, confidence, lost = result.tolist()
            return Result((x, y, w, h), confidence, bool(lost))

        return _for_each(advance, len(pictures))

    def _start(self, picture: Picture, box: Box) -> Floats:
        return self._run(picture, np.array(box, np.float32), _NO_STATE, _NO_RIVALS)[1]

    def _run(self, picture: Picture, box: Floats, state: Floats, rivals: Floats) -> list[Floats]:
        channels = np.array(picture.channels, np.int64)
        inputs = {
            "image": picture.pixels,
            "channels": channels,
            "box": box,
            "state": state,
            "rivals": rivals,
        }
        outputs: list[Floats] = self._session.run(None, inputs)
        return outputs


def _for_each[Part](work: Callable[[int], Part], count: int) -> list[Part]:
    if count == 1:
        return [work(0)]
    return list(_threads(os.getpid()).map(work, range(count)))


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores(), "ultracker")
