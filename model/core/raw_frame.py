"""One frame as an exported graph is given it: bytes in any layout of channels."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ultracker.model.core.frames import TIE_BREAK, Frames, neighbours, ticks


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
        before, after, weight = self._axes(windows, side)
        corners = self._gather(torch.stack([before, after], 2), side)
        top, bottom = (
            corners[:, :, :, 0].lerp(corners[:, :, :, 1], weight[:, None, None, None, 0]).unbind(2)
        )
        return top.lerp(bottom, weight[:, None, 1, :, None])

    def _nearest(self, windows: Tensor, side: int) -> Tensor:
        nearest = self._axes(windows, side, 0.5 + TIE_BREAK)[0]
        return self._gather(nearest[:, :, None], side).view(-1, 3, side, side)

    def _axes(self, windows: Tensor, side: int, nudge: float = 0) -> tuple[Tensor, Tensor, Tensor]:
        """For x and y, the (K, 2, side) pixels on either side of each sample, and its weight."""
        corner, size = windows[0, :, :, None].chunk(2, 1)
        return neighbours(
            corner + size * (ticks(side, windows.device) + 0.5) + (nudge - 0.5),
            self.sizes[..., None],
        )

    def _gather(self, places: Tensor, side: int) -> Tensor:
        """The (K, 3, T, T, side, side) values at T taps each way, from (K, 2, T, side) places."""
        x, y = (places * self.depth).unbind(1)
        rows = y[:, None, :, None, :, None] * self.sizes[0, 0] + self.channels.view(3, 1, 1, 1, 1)
        index = rows.int() + x[:, None, None, :, None, :].int()
        return self.pixels.gather(0, index.flatten()).view(index.shape).float()
