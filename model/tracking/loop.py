"""What a tracking loop is: pure functions from one state of N targets to the next.

They have fixed shapes and never branch on data, so one source runs eagerly, as a CUDA graph and as
an ONNX graph. Row i of `frames` is target i's frame, and row i of the (N, M, 5) `rivals` has the
boxes and confidences of other targets in it.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.devices import Batches
from ultracker.model.core.frames import Frames
from ultracker.model.core.network import Network
from ultracker.model.core.view import View
from ultracker.model.tracking.scale import ScalePyramid
from ultracker.model.tracking.search import WindowSearch
from ultracker.model.tracking.settings import TrackerSettings
from ultracker.model.tracking.state import select


class Estimate(NamedTuple):
    """What a step reports of N targets."""

    box: Tensor
    """(N, 4)."""
    confidence: Tensor
    """(N,) from 0 to 1."""
    lost: Tensor
    """(N,) flags."""
    wants_search: Tensor
    """(N,) flags of the targets whose next step should follow a `search_frame`."""


class Fork[State](NamedTuple):
    """Two ways for a step to end. An ONNX graph computes only the one that its target takes."""

    easy: Tensor
    """(N,) flags of the targets that take the short way."""
    short: tuple[State, Estimate]
    long: tuple[State, Estimate]

    def joined(self) -> tuple[State, Estimate]:
        state, estimate = map(partial(select, self.easy), self.short, self.long, strict=True)
        return state, estimate


class Loop[State](ABC):
    """A method's tracker, with the parts that all have."""

    def __init__(self, network: Network, settings: TrackerSettings, device: torch.device) -> None:
        self.lost_below = settings.lost_below
        self.view = View(network, settings.view).to(device).eval()
        self.scale = ScalePyramid(settings, self.view)
        self.search = WindowSearch(self.view, self.scale)
        self.target_bytes = self.view.feature_bytes * self.scale.crops_each
        self.batches = Batches(device, self.target_bytes)

    @abstractmethod
    def start(self, frames: Frames, boxes: Tensor) -> State:
        """The state of targets first seen in (N, 4) boxes."""

    @abstractmethod
    def step(self, state: State, frames: Frames, rivals: Tensor) -> tuple[State, Estimate]:
        """Locate each target in its next frame, and learn how it looks now."""

    def fork(self, state: State, frames: Frames, rivals: Tensor) -> Fork[State] | None:
        """Both ways of a `step`, for a loop that has a short one."""
        return None

    def search_frame(self, state: State, frames: Frames, rivals: Tensor) -> State:
        """Look further for the targets that asked, before their step. The others are unchanged."""
        return state

    def estimate(self, box: Tensor, confidence: Tensor) -> Estimate:
        """The report of a loop that judges each frame alone, and never searches."""
        lost = confidence < self.lost_below
        return Estimate(box, confidence, lost, torch.zeros_like(lost))
