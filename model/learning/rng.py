"""Random draws on the device, all from one generator."""

import numpy as np
import torch
from torch import Tensor


class RoundRng:
    """The randomness of one round, so that a resumed run repeats an unbroken one."""

    def __init__(self, seed: int, round_index: int, device: torch.device) -> None:
        state = np.random.SeedSequence([seed, round_index]).generate_state(1)
        self.device = device
        self.generator = torch.Generator(device).manual_seed(int(state[0]))

    def uniform(self, *shape: int) -> Tensor:
        """Values from 0 to 1."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def within(self, limit: float, *shape: int) -> Tensor:
        """Values from -limit to limit."""
        return (2 * self.uniform(*shape) - 1) * limit

    def between(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * self.uniform(*shape)

    def normal(self, deviation: float, *shape: int) -> Tensor:
        return deviation * torch.randn(shape, generator=self.generator, device=self.device)

    def coin(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(*shape) < probability

    def some(self, share: float, count: int) -> Tensor:
        """That share of the indices below `count`. Their number is fixed, as a CUDA graph needs."""
        return self.uniform(count).argsort()[: round(share * count)]

    def bytes_like(self, maps: Tensor) -> Tensor:
        """Values from 0 to 255, shaped like (N, C, H, W) maps, channels last.

        Eight come from each draw: drawing one a value would cost more than the network does.
        """
        count, channels, height, width = maps.shape
        words = torch.empty((maps.numel() + 7) // 8, dtype=torch.int64, device=self.device)
        values = words.random_(-(2**63), None, generator=self.generator).view(torch.uint8)
        return values[: maps.numel()].view(count, height, width, channels).permute(0, 3, 1, 2)
