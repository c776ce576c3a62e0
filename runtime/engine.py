"""What stands between a tracker's calls and its arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ultracker.runtime.inputs import Box, Picture

RIVAL_VALUES = 5
"""A rival is another target's last box and confidence. A confidence of 0 counts for nothing."""


@dataclass(frozen=True)
class Result:
    """Where a target is in one frame."""

    box: Box
    """x, y, w, h in that frame's pixels, from its top left corner at (0, 0)."""
    confidence: float
    """From 0 to 1: how sure the tracker is that the box is on the target."""
    lost: bool
    """Whether the box is not to be trusted."""


class Engine(Protocol):
    """Keeps the states of a list of targets. Its input is checked, with a picture for each."""

    def add(self, pictures: Sequence[Picture], boxes: Sequence[Box]) -> None:
        """Append new targets."""

    def restart(self, index: int, picture: Picture, box: Box) -> None:
        """Replace one target."""

    def keep(self, indices: Sequence[int]) -> None:
        """Go on with these targets only, in this order."""

    def step(self, pictures: Sequence[Picture], rivals: NDArray[np.float32]) -> list[Result]:
        """Move N targets on to their next pictures, each away from its row of (N, M, 5) rivals."""
