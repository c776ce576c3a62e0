"""Finding the peak of a response, between its samples."""

import torch
from torch import Tensor


def find_peaks(responses: Tensor) -> tuple[Tensor, Tensor]:
    """The (N,) heights of (N, S, S) responses' peaks, and their (N, 2) shifts from the middle."""
    side = int(responses.shape[-1])
    flat = responses.flatten(1)
    height, index = flat.max(1)
    row = index // side
    x, y = (index - row * side)[:, None], row[:, None]
    steps = torch.arange(side - 1, side + 2, 2, device=flat.device)  # back and on, wrapping round
    sideways, upright = y * side + (x + steps) % side, (y + steps) % side * side + x
    before, after = flat.gather(1, torch.stack([sideways, upright], 2).flatten(1)).chunk(2, 1)
    # Where the parabola through three neighbouring samples peaks, in steps from the middle one.
    vertex = (after - before) / (4 * height[:, None] - 2 * (before + after)).clamp(min=1e-12)
    return height, (torch.cat([x, y], 1) + vertex) / side - 0.5
