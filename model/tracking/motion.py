"""The motion part: the search leads a moving target, and far peaks are discounted."""

from typing import NamedTuple

import torch
from torch import Tensor

from ultracker.model.core.view import View

_VELOCITY_RATE = 0.5
_NARROW_REACH = 0.4  # sides of the target


class MotionState(NamedTuple):
    velocity: Tensor
    """(N, 2) pixels a frame."""


class MotionModel:
    prior: Tensor
    """(S, S) factors for the score at each shift from the expected place."""
    narrow_prior: Tensor
    """The same, for a place that is already known closely."""

    def __init__(self, view: View, *, momentum: float, discount: float) -> None:
        self.momentum = momentum
        in_targets = view.fourier.fine_shifts * view.settings.context
        nearness = torch.exp(-(in_targets[:, None] ** 2 + in_targets**2) / 2)
        self.prior = 1 - discount * (1 - nearness)
        self.narrow_prior = nearness ** (1 / _NARROW_REACH**2)

    def start(self, boxes: Tensor) -> MotionState:
        return MotionState(torch.zeros_like(boxes[:, :2]))

    def predict(self, state: MotionState) -> Tensor:
        """The (N, 2) pixels by which each target is expected to move."""
        return self.momentum * state.velocity

    def learn(self, state: MotionState, moved: Tensor, trust: Tensor) -> MotionState:
        """After a move of (N, 2) pixels, believed with an (N,) trust."""
        return MotionState(state.velocity.lerp(moved * trust[:, None], _VELOCITY_RATE))
