"""Following a stream whose frames change size."""

from dataclasses import replace
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import functional

from ultracker.model.core.frames import Frames
from ultracker.model.tracking.loop import Estimate, Fork, Loop


class SizedState(NamedTuple):
    first_size: Tensor
    """(N, 2) width and height of each target's first frame."""
    inner: Any


class SizedLoop:
    """Runs a loop in the pixels of each target's first frame, and reports in those of the last."""

    def __init__(self, loop: Loop[Any]) -> None:
        self.loop = loop

    def start(self, frames: Frames, boxes: Tensor) -> SizedState:
        return SizedState(frames.bounds, self.loop.start(frames, boxes))

    def search_frame(self, state: SizedState, frames: Frames, rivals: Tensor) -> SizedState:
        return state._replace(inner=self.loop.search_frame(*_as_first(state, frames, rivals)))

    def step(
        self, state: SizedState, frames: Frames, rivals: Tensor
    ) -> tuple[SizedState, Estimate]:
        return _as_last(state, frames, *self.loop.step(*_as_first(state, frames, rivals)))

    def fork(self, state: SizedState, frames: Frames, rivals: Tensor) -> Fork[SizedState] | None:
        fork = self.loop.fork(*_as_first(state, frames, rivals))
        return fork and Fork(fork.easy, *(_as_last(state, frames, *way) for way in fork[1:]))


def _as_last(
    state: SizedState, frames: Frames, inner: Any, estimate: Estimate
) -> tuple[SizedState, Estimate]:
    box = estimate.box * (frames.bounds / state.first_size).repeat(1, 2)
    return state._replace(inner=inner), estimate._replace(box=box)


def _as_first(state: SizedState, frames: Frames, rivals: Tensor) -> tuple[Any, Frames, Tensor]:
    factors = functional.pad((state.first_size / frames.bounds).repeat(1, 2), (0, 1), value=1)
    return state.inner, replace(frames, seen_as=state.first_size), rivals * factors[:, None]
