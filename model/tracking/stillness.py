"""The stillness part: while a target's window shows no change, its box does not move.

On ground with little texture the cues' small biases would otherwise add up, frame after frame.
"""

from typing import NamedTuple, Self

from torch import Tensor

from ultracker.model.tracking.search import contrast
from ultracker.model.tracking.state import select

_NOISE = 0.08  # of the window's contrast


class Stillness(NamedTuple):
    glimpse: Tensor
    """(N, 3, P) pixels of the window when it last changed, so that a slow change counts in time."""

    def after(self, glimpse: Tensor) -> tuple[Self, Tensor]:
        """The state, and (N,) flags of the windows that are still."""
        still = (glimpse - self.glimpse).abs().amax((1, 2)) < _NOISE * contrast(glimpse)
        return type(self)(select(still, self.glimpse, glimpse)), still
