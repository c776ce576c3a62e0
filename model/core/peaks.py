"""Finding the peak of a response, between its samples."""

from functools import cache

import torch
from torch import Tensor


def find_peaks(responses: Tensor) -> tuple[Tensor, Tensor]:
    """The (N,) heights of (N, S, S) responses' peaks, and their (N, 2) shifts from the middle."""
    side, flat = int(responses.shape[-1]), responses.flatten(1)
    height, index = flat.max(1)
    place, neighbours = (table.index_select(0, index) for table in _tables(side, flat.device))
    before, after = flat.gather(1, neighbours).chunk(2, 1)
    # Where the parabola through three adjacent samples peaks, in half steps from the middle one.
    vertex = (after - before) / (2 * height[:, None] - before - after).clamp(min=1e-12)
    return height, place + vertex * (0.5 / side)


@cache
def _tables(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each sample, its shift, and the indices of those left, above, right and below it."""
    index = torch.arange(side * side, device=device).view(side, side)
    places = torch.stack([index % side, index // side], 2) / side - 0.5
    neighbours = torch.stack([index.roll(step, axis) for step in (1, -1) for axis in (1, 0)], 2)
    return places.flatten(0, 1), neighbours.flatten(0, 1)
