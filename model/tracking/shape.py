"""The shape part: the box head redraws the filter's box, and judges what it shows."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.frames import Frames
from ultracker.model.tracking.head import CONTEXT, PIXELS, BoxHead, Template
from ultracker.model.tracking.part_settings import ShapeSettings

_DEAD_ZONE = 0.005  # of a side; a smaller bias would otherwise add up on a still target
_HALF_TRUST = 1.0  # the evidence at which the head's answer counts for half
_LEAST_SIDE = 0.3  # of the side that was asked about
_TYPICAL_LOG_ERROR = -2.1  # of an edge, in a box that is as likely right as wrong


class ShapeState(NamedTuple):
    template: Template
    """From the first frame, so that it cannot drift."""
    own_edges: Tensor
    """(N, 4) what the head draws in the template itself, and so what stands for no change."""


class Opinion(NamedTuple):
    """What the head makes of M boxes."""

    edges: Tensor
    """(M, 4) in the head's crops, where the side of a box is 1."""
    error: Tensor
    """(M, 4) expected in each."""
    presence: Tensor
    """(M,) log odds that the crop shows the target."""
    evidence: Tensor
    """(M,) log odds for the box: higher where the head is sure of the edges too."""
    crops: Tensor

    @property
    def trust(self) -> Tensor:
        """(M,) from 0 to 1: how far the head's answer counts."""
        return (self.evidence - _HALF_TRUST).sigmoid()


class ShapeModel:
    def __init__(self, head: BoxHead, settings: ShapeSettings, device: torch.device) -> None:
        self.head, self.settings = head, settings
        self.asked = torch.tensor([-0.5, -0.5, 0.5, 0.5], device=device)
        self.outwards = self.asked.sign()
        # The shares of an offset that the filter's own box takes on.
        self.followed = torch.tensor([settings.recentre] * 2 + [1.0] * 2, device=device)
        # From moves of the left, top, right and bottom to a move of the centre and a growth.
        self.to_offset = torch.kron(torch.tensor([[0.5, -1], [0.5, 1]]), torch.eye(2)).to(device)

    def crop(self, frames: Frames, boxes: Tensor) -> Tensor:
        """The head's (N * K, 3, 64, 64) crops of (N, K, 4) boxes."""
        return frames.crop(around(centres(boxes), CONTEXT * boxes[..., 2:]), PIXELS)

    def start(self, crops: Tensor) -> ShapeState:
        template = self.head.remember(crops)
        return ShapeState(template, self.head(template, crops).edges)

    def judge(self, template: Template, frames: Frames, boxes: Tensor) -> Opinion:
        """Of (N, K, 4) boxes, given a template for each."""
        crops = self.crop(frames, boxes)
        match = self.head(template, crops)
        evidence = 0.5 * match.presence + 1.3 * (_TYPICAL_LOG_ERROR - match.log_error.mean(1))
        return Opinion(match.edges, match.log_error.exp(), match.presence, evidence, crops)

    def redraw(
        self, state: ShapeState, frames: Frames, found: Tensor
    ) -> tuple[Tensor, Tensor, Opinion]:
        """(N, 4) offsets from the boxes that the filter has `found`: to report, and to follow.

        The filter follows with more caution, as its errors are handed on to the next frame.
        """
        opinion = self.judge(state.template, frames, found[:, None])
        change = functional.softshrink(opinion.edges - state.own_edges, _DEAD_ZONE)
        # A Kalman gain, which allows for a sudden change when the head reports a large one.
        variance = change.square() + self.settings.agility**2
        gain = variance / (variance + opinion.error.square() + self.settings.noise**2)
        change = change * opinion.trust[:, None]
        # Beyond the frame a crop repeats its edge, where the head would see an endless target.
        corner, size = found.chunk(2, 1)
        room = torch.cat([corner, frames.bounds - corner - size], 1) / size.repeat(1, 2)
        change = (change * self.outwards).minimum(room.clamp(min=0)) * self.outwards
        return self.as_offset(change), self.as_offset(change * gain) * self.followed, opinion

    def as_offset(self, change: Tensor) -> Tensor:
        """(M, 4) moves of edges as `offset_by` takes them."""
        shift, growth = (change @ self.to_offset).chunk(2, 1)
        return torch.cat([shift, (1 + growth).clamp(min=_LEAST_SIDE).log()], 1)


def offset_by(boxes: Tensor, offset: Tensor) -> Tensor:
    """(N, 4) boxes, shifted by a share of their size and grown by a logarithm."""
    (corner, size), (shift, growth) = boxes.chunk(2, 1), offset.chunk(2, 1)
    return around(corner + size * (shift + 0.5), size * growth.exp())
