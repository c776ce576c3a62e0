"""One frame as an exported graph is given it: bytes in any layout of channels."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ultracker.model.core.frames import TIE_BREAK, Frames, ticks


@dataclass(frozen=True, kw_only=True)
class RawFrame(Frames):
    """Its `pixels` are flat, and its crops are cut a plane at a time, as ONNX prefers."""

    depth: Tensor
    """Bytes in a pixel."""
    channels: Tensor
    """(3,) which of them are red, green and blue."""

    @classmethod
    def of(cls, pixels: Tensor, shape: Tensor, channels: Tensor) -> Self:
        """From the bytes of an image whose `shape` is its height, width and depth."""
        sizes = shape[torch.tensor([1, 0])][None]
        return cls(pixels, torch.zeros(1), sizes, depth=shape[2], channels=channels)

    def _sampled(self, windows: Tensor, side: int, angles: Tensor | None) -> Tensor:
        places = self._places(windows, side, -0.5)
        before = places.floor()
        taps = self._gather(before[:, :, None] + torch.arange(2.0)[:, None], side)
        rightness, lowness = (places - before)[:, None, :, None].unbind(2)
        top, bottom = taps[:, 0].lerp(taps[:, 1], rightness[:, None]).unbind(1)
        return top.lerp(bottom, lowness.mT)

    def _nearest(self, windows: Tensor, side: int) -> Tensor:
        nearest = self._places(windows, side, TIE_BREAK)[:, :, None]
        return self._gather(nearest, side).view(-1, 3, side, side)

    def _places(self, windows: Tensor, side: int, nudge: float) -> Tensor:
        """The (K, 2, side) x and y of the samples in (1, K, 4) windows."""
        shares = torch.ones(side), ticks(side, windows.device) + 0.5  # of the corner and the size
        matrix = torch.cat([(torch.eye(2)[..., None] * each).flatten(1) for each in shares])
        return (windows[0] @ matrix + nudge).view(-1, 2, side)

    def _gather(self, places: Tensor, side: int) -> Tensor:
        """The (K, T, T, 3, side, side) pixels at (K, 2, T, side) places, by x tap and y tap."""
        # Whole numbers are kept in the frame, whatever an infinite or missing one was turned into.
        sizes = self.sizes.int().view(2, 1, 1)
        steps = torch.stack([self.depth, self.depth * self.sizes[0, 0]]).int().view(2, 1, 1)
        x, y = (places.int().clamp(min=0).minimum(sizes - 1) * steps).unbind(1)
        rows = y[:, None, :, None, :, None] + self.channels.int().view(3, 1, 1)
        index = rows + x[:, :, None, None, None, :]
        return self.pixels.gather(0, index.flatten()).view(index.shape).float()
