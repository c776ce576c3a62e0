"""A textured scene that drifts to and fro, made with torch alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

SIZES = {"360p": (640, 360), "1080p": (1920, 1080), "4K": (3840, 2160)}
_STILLS = 8


class Scene:
    """An endless film. Boxes and motion grow with the frame, as they do in real footage."""

    def __init__(self, size: str = "360p") -> None:
        self.width, self.height = SIZES[size]
        self._step = self.height // 360
        margin = 2 * self._step * _STILLS
        generator = torch.Generator().manual_seed(0)
        coarse, fine = (torch.rand(1, 3, 9 * n, 16 * n, generator=generator) for n in (2, 8))
        texture = 150 * functional.interpolate(coarse, fine.shape[2:], mode="bilinear") + 105 * fine
        shape = self.height + margin, self.width + margin
        pixels = functional.interpolate(texture.byte(), shape, mode="bilinear")[0].permute(1, 2, 0)
        self._stills = [
            pixels[at : at + self.height, 2 * at : 2 * at + self.width].contiguous().numpy()
            for at in range(0, _STILLS * self._step, self._step)
        ]

    def frame(self, number: int) -> np.ndarray:
        return self._stills[abs(number % (2 * _STILLS - 2) - (_STILLS - 1))]

    def read(self, numbers: Sequence[int]) -> list[np.ndarray]:
        return [self.frame(number) for number in numbers]

    def boxes(self, count: int) -> np.ndarray:
        """(count, 4) float32 boxes, a tenth to a quarter of the frame's height a side."""
        random = np.random.default_rng(0)
        sizes = random.uniform(0.1, 0.25, (count, 2)) * self.height
        centres = random.uniform(0.2, 0.8, (count, 2)) * (self.width, self.height)
        return np.hstack([centres - sizes / 2, sizes]).astype(np.float32)
