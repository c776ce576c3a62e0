"""Following a stream whose frames change size."""

from dataclasses import replace
from typing import Any, NamedTuple

from torch import Tensor

from ultracker.model.core.frames import Frames
from ultracker.model.tracking.loop import Estimate, Loop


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

    def step(
        self, state: SizedState, frames: Frames, *, searching: bool
    ) -> tuple[SizedState, Estimate]:
        frames = replace(frames, seen_as=state.first_size)
        step = self.loop.searching_step if searching else self.loop.step
        inner, estimate = step(state.inner, frames)
        box = frames.in_pixels(estimate.box[:, None])[:, 0]
        return state._replace(inner=inner), estimate._replace(box=box)
