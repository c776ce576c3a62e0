"""Finding the peak of a response, between its samples."""

from functools import cache

import torch
from torch import Tensor


def find_peaks(responses: Tensor) -> tuple[Tensor, Tensor]:
    """The (N,) heights of (N, S, S) responses' peaks, and their (N, 2) shifts from the middle."""
    side = int(responses.shape[-1])
    shifts, neighbours = _cells(side, responses.device)
    flat = responses.flatten(1)
    height, index = flat.max(1)
    before, after = flat.gather(1, neighbours[index]).chunk(2, 1)
    # Where the parabola through three neighbouring samples peaks, in steps from the middle one.
    vertex = (after - before) / (4 * height[:, None] - 2 * (before + after)).clamp(min=1e-12)
    return height, shifts[index] + vertex / side


@cache
def _cells(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each cell's (x, y) shift, and the cells to its left, above, to its right and below it."""
    index = torch.arange(side * side, device=device).view(side, side)
    shifts = torch.stack([index % side, index // side], -1) / side - 0.5
    neighbours = torch.stack([index.roll(step, axis) for step in (1, -1) for axis in (1, 0)], -1)
    return shifts.flatten(0, 1), neighbours.flatten(0, 1)
