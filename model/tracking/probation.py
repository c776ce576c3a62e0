"""The probation part: a target that was found again far from its track may be a look-alike.

The search takes the first place that is good enough, often before it has seen the whole frame. So
it goes on for a while as that place is tracked, and what it knew of the target is kept as it was.
A place that is clearly more like the target takes over.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

_SEARCHES = 40
_MARGIN = 0.6  # log odds


class Probation(NamedTuple):
    left: Tensor
    """(N,) searches that are still to be made."""
    likeness: Tensor
    """(N,) log odds: the most that the tracked place has been like the target."""

    @classmethod
    def start(cls, boxes: Tensor) -> Self:
        zeros = torch.zeros_like(boxes[:, 0])
        return cls(zeros, zeros)

    @property
    def is_on(self) -> Tensor:
        return self.left > 0

    @property
    def turn(self) -> Tensor:
        """(N,) of the scan of the frame. Its first, around the box, is left out."""
        return _SEARCHES + 1 - self.left

    def after_step(self, lost: Tensor, jumped: Tensor) -> Self:
        """It begins for the targets that `jumped` off their track, and ends for the `lost`."""
        return self._replace(left=self.left.where(~jumped, _SEARCHES) * ~lost)

    def weigh(self, likeness: Tensor) -> Tensor:
        """(N, K) ranks for places with this `likeness`, of which the first is the tracked one."""
        own, others = likeness[:, :1], likeness[:, 1:]
        return torch.cat([own.maximum(self.likeness[:, None]) + _MARGIN, others], 1)

    def after_search(self, likeness: Tensor, lost: Tensor, scanned: Tensor) -> Self:
        """Given the (N,) likeness of the places that were chosen."""
        best = self.likeness.maximum(likeness).where(scanned, self.likeness)
        return type(self)(self.left - scanned.float(), likeness.where(lost, best))
