"""Choosing how a tracker runs: as an ONNX graph on a CPU, and in torch otherwise.

A graph that is bundled or already built is found without importing torch, which takes a second.
"""

import shutil
from collections.abc import Callable, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ultracker.model.bundled import BUNDLED
from ultracker.model.graph_cache import cached_graph
from ultracker.runtime.engine import Engine
from ultracker.runtime.graph_engine import BUNDLED_GRAPH, GraphEngine

if TYPE_CHECKING:
    import torch

    from ultracker.model.weights import Weights

type Device = str | torch.device | None


def engine_for_weights(weights: Weights, device: Device, *, eager: bool) -> Engine:
    return _engine(lambda: weights, weights.identity, device, eager)


def engine_for_file(
    path: str | PathLike[str] | None, changes: Mapping[str, Any], device: Device, *, eager: bool
) -> Engine:
    if path is None and not changes and not eager and is_cpu(device):
        return GraphEngine(BUNDLED_GRAPH.read_bytes())

    @cache
    def weights() -> Weights:
        from ultracker.model.weights import Weights

        return Weights.load(path).with_settings(changes)

    def describe() -> bytes:
        file = Path(BUNDLED if path is None else path)
        return (
            file.read_bytes() + repr(changes).encode() if file.is_file() else weights().identity()
        )

    return _engine(weights, describe, device, eager)


def is_cpu(device: Device) -> bool:
    """Whether `device` comes to the CPU. Torch is asked only where there may be a GPU."""
    if str(device) == "cpu" or (device in (None, "auto") and not may_have_gpu()):
        return True
    from ultracker.model.core.devices import pick_device

    return pick_device(device).type == "cpu"


def may_have_gpu() -> bool:
    return any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd")) or bool(
        shutil.which("nvidia-smi")
    )


def _engine(
    weights: Callable[[], Weights], describe: Callable[[], bytes], device: Device, eager: bool
) -> Engine:
    def build() -> bytes | None:
        from ultracker.model.whole_graph import whole_graph

        return whole_graph(weights()) if weights().method.is_faster_as_graph() else None

    if not eager and is_cpu(device) and (graph := cached_graph(describe(), build)):
        return GraphEngine(graph)

    from ultracker.model.core.devices import pick_device
    from ultracker.model.torch_engine import TorchEngine

    return TorchEngine(weights(), pick_device(device))
