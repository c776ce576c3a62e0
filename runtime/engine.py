"""What stands between a tracker's calls and its arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ultracker.runtime.inputs import Box, Picture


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

    def step(self, pictures: Sequence[Picture]) -> list[Result]:
        """Move every target on to its next picture."""
