"""Repeating one step of small kernels without paying to launch each."""

from collections.abc import Callable
from functools import cache

import torch

_WARM_UP_CALLS = 2


class CudaGraphStep:
    """Calls a step directly on a CPU, and as a recorded CUDA graph on a GPU.

    The step must read and write the same tensors at every call, and never wait for a value. It is
    not kept: that would tie its owner into a cycle, which holds GPU memory until it is collected.
    """

    def __init__(self, device: torch.device, generator: torch.Generator | None = None) -> None:
        self._generator = generator
        self._stream = _side_stream(device) if device.type == "cuda" else None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._calls = 0

    def __call__(self, step: Callable[[], None]) -> None:
        if self._stream is None:
            step()
            return
        if self._graph is None:
            # Recording needs a stream of its own, on which libraries have already set up.
            current = torch.cuda.current_stream(self._stream.device)
            self._stream.wait_stream(current)
            with torch.cuda.stream(self._stream):
                if self._calls < _WARM_UP_CALLS:
                    step()
                else:
                    self._graph = self._record(step)
            current.wait_stream(self._stream)
            self._calls += 1
        if self._graph is not None:
            self._graph.replay()

    def wait(self) -> None:
        """Return once the step has finished."""
        if self._stream is not None:
            torch.cuda.current_stream(self._stream.device).synchronize()

    def _record(self, step: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # The memory of finished graphs is only reclaimed on request, and never during a recording.
        torch.cuda.empty_cache()
        graph = torch.cuda.CUDAGraph()
        if self._generator is not None:
            graph.register_generator_state(self._generator)
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            step()
        finally:
            graph.capture_end()
        return graph


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for each device: every stream keeps the libraries' workspaces for good."""
    return torch.cuda.Stream(device)
