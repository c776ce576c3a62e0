"""How high a target's response usually peaks, against which a new peak is judged."""

from typing import NamedTuple, Self

import torch
from torch import Tensor


class PeakHistory(NamedTuple):
    age: Tensor
    """(N,) frames counted so far."""
    mean_peak: Tensor
    """(N,) running mean of their peaks."""

    @classmethod
    def start(cls, boxes: Tensor) -> Self:
        return cls(torch.zeros_like(boxes[:, 0]), torch.zeros_like(boxes[:, 0]))

    def expected(self, peak: Tensor) -> Tensor:
        """The (N,) mean peaks. Until there is one, this frame's `peak` stands in."""
        return peak.where(self.age == 0, self.mean_peak)

    def ratio(self, peak: Tensor) -> Tensor:
        """(N,) peaks over the expected ones."""
        return peak / self.expected(peak).clamp(min=1e-3)

    def after(self, peak: Tensor, counts: Tensor, rate: Tensor | float) -> Self:
        """With one more peak, for the targets in the (N,) mask `counts`."""
        weight = counts.to(peak.dtype)
        return type(self)(self.age + weight, self.expected(peak).lerp(peak, rate * weight))
