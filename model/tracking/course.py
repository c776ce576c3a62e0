"""The course part: where a target would be, had it kept going as it did.

It follows the boxes while they stay near it. When they swerve, as they do onto a look-alike that
crosses in front, it coasts on for a while, and a good match along it is preferred.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from ultracker.model.core.boxes import centres
from ultracker.model.core.view import View
from ultracker.model.tracking.box import BoxState

# Lengths are in sides of the target, and variances in their squares.
_LEAST_VARIANCE, _STEADY_VARIANCE = 0.04**2, 0.2**2
_PLACE_RATE, _VELOCITY_RATE, _VARIANCE_RATE = 0.3, 0.05, 0.1
_REACH = 0.3
# A box that is this many variances off counts for half, and widens the variance only so fast.
_GATE, _MOST_OF_GATE = 4, 0.6


class CourseState(NamedTuple):
    place: Tensor
    """(N, 2) the centre expected in the next frame."""
    velocity: Tensor
    """(N, 2) pixels a frame."""
    variance: Tensor
    """(N, 1) of the boxes' recent distances from the course."""

    def shifted(self, pixels: Tensor) -> Self:
        return self._replace(place=self.place + pixels)


class CourseModel:
    """An alpha-beta filter that discounts outliers."""

    def __init__(self, view: View, preference: float) -> None:
        self.shifts, self.preference = view.fourier.fine_shifts, preference

    def start(self, boxes: Tensor) -> CourseState:
        return CourseState(
            centres(boxes),
            torch.zeros_like(boxes[:, :2]),
            torch.ones_like(boxes[:, :1]) * _STEADY_VARIANCE,
        )

    def favour(self, state: CourseState, window: BoxState) -> Tensor:
        """(N, S, S) factors for the score at each shift in the targets' windows."""
        apart = (
            self.shifts / window.extent[..., None]
            - ((state.place - window.centre) / window.size)[..., None]
        )
        across, down = (apart.square() * (-0.5 / _REACH**2)).exp().chunk(2, 1)
        strength = self.preference * (state.variance * (-1 / _STEADY_VARIANCE)).exp()
        return 1 + down.mT * (across * strength[..., None])

    def learn(self, state: CourseState, box: Tensor, seen: Tensor) -> CourseState:
        """After (N, 4) boxes, of which the (N,) mask `seen` counts."""
        miss = (centres(box) - state.place) * seen[:, None]
        distance = (miss / box[:, 2:]).square().sum(1, keepdim=True)
        gate = _GATE * (state.variance + _LEAST_VARIANCE)
        miss = miss / (1 + (distance / gate).square())
        velocity = state.velocity + _VELOCITY_RATE * miss
        variance = state.variance.lerp(
            distance.minimum(_MOST_OF_GATE * gate), _VARIANCE_RATE * seen[:, None]
        )
        return CourseState(state.place + _PLACE_RATE * miss + velocity, velocity, variance)
