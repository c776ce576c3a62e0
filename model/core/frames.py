"""Frames on the device, and the crops cut from them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ultracker.model.core import kernels
from ultracker.model.core.boxes import centres
from ultracker.model.core.devices import gpu_memory

Image = NDArray[np.uint8]
"""An (H, W, 3) RGB picture."""

ReadFrames = Callable[[Sequence[int]], Sequence[Image]]
"""Gives a film's frames by number."""

TIE_BREAK = 0.01
"""Pixels added to a nearest sample's place, lest rounding choose between two equally near."""


@dataclass(frozen=True)
class Frames:
    """N frames of any sizes in one buffer, so that one batch can be cropped from them all.

    A crop reads only the pixels that it needs: its cost does not depend on the frame's size.
    """

    pixels: Tensor
    """(P, 3) uint8. Those that would crowd a GPU stay on the host, and are read from there."""
    offsets: Tensor
    """(N,) row of `pixels` at which each frame starts. Frames may share pixels."""
    sizes: Tensor
    """(N, 2) width and height."""
    seen_as: Tensor | None = None
    """(N, 2) other sizes, in whose pixels boxes are measured."""

    @classmethod
    def pack(cls, images: Sequence[Image], device: torch.device) -> Self:
        areas = [image.shape[0] * image.shape[1] for image in images]
        spills = kernels.works(_crop_trial, device) and 3 * sum(areas) > gpu_memory(device) / 2
        home = torch.device("cpu") if spills else device
        frames = cls(
            torch.empty(sum(areas), 3, dtype=torch.uint8, device=home, pin_memory=spills),
            torch.tensor([0, *areas[:-1]]).cumsum(0).to(device),
            torch.tensor([image.shape[1::-1] for image in images], device=device),
        )
        frames.fill(images)
        return frames

    @classmethod
    def read(
        cls, numbers: NDArray[np.int64], read_frames: ReadFrames, device: torch.device
    ) -> list[Self]:
        """For each row of (K, N) frame numbers, those N frames. Each frame is read once."""
        distinct, places = np.unique(numbers, return_inverse=True)
        frames = cls.pack(read_frames(distinct.tolist()), device)
        return [frames[row] for row in torch.tensor(places.reshape(numbers.shape), device=device)]

    def fill(self, images: Sequence[Image]) -> None:
        """Overwrite the pixels with images of the sizes that were packed."""
        start = 0
        for pixels in map(pixel_rows, images):
            # Pinned, a frame travels while the next is being copied.
            source = pixels.pin_memory() if self.pixels.is_cuda else pixels
            self.pixels[start : start + len(pixels)].copy_(source, non_blocking=True)
            start += len(pixels)

    def __getitem__(self, index: Tensor | slice) -> Self:
        return type(self)(self.pixels, self.offsets[index], self.sizes[index])

    @property
    def bounds(self) -> Tensor:
        """(N, 2) width and height, as boxes are measured."""
        return self.sizes.float() if self.seen_as is None else self.seen_as

    def in_pixels(self, boxes: Tensor) -> Tensor:
        """(N, K, 4) boxes, in the pixels that the frames really have."""
        if self.seen_as is None:
            return boxes
        return boxes * (self.sizes / self.seen_as).repeat(1, 2)[:, None]

    def crop(self, windows: Tensor, side: int, angles: Tensor | None = None) -> Tensor:
        """Cut K windows from each frame, bilinearly, repeating the frame's edges.

        Takes (N, K, 4) boxes, and optionally (N, K) radians to turn them by. A negative width
        mirrors. Returns (N * K, 3, side, side) floats from 0 to 255, channels last.
        """
        windows = self.in_pixels(windows)
        fused = kernels.works(_crop_trial, windows.device)
        return (self._fused if fused else self._sampled)(windows, side, angles)

    def glance(self, windows: Tensor, side: int) -> Tensor:
        """As `crop`, but from the nearest pixel alone, at a quarter of the cost."""
        return self._nearest(self.in_pixels(windows), side)

    def _nearest(self, windows: Tensor, side: int) -> Tensor:
        places = centres(windows)[..., None] + windows[..., 2:, None] * ticks(side, windows.device)
        x, y = _neighbours(places + TIE_BREAK, self.sizes[:, None, :, None])[0].unbind(2)
        start = self.offsets[:, None, None] + y * self.sizes[:, 0, None, None]
        return self._read(start[..., None] + x[:, :, None]).flatten(0, 1).permute(0, 3, 1, 2)

    def _fused(self, windows: Tensor, side: int, angles: Tensor | None) -> Tensor:
        from ultracker.model.core.kernels.crop import crop

        crops = crop(self.pixels, self.offsets, self.sizes, windows, side, angles)
        return crops.permute(0, 3, 1, 2)

    def _sampled(self, windows: Tensor, side: int, angles: Tensor | None) -> Tensor:
        offsets = ticks(side, windows.device)
        x = windows[..., 2, None, None] * offsets
        y = windows[..., 3, None, None] * offsets[:, None]
        if angles is not None:
            cos, sin = angles.cos()[..., None, None], angles.sin()[..., None, None]
            x, y = cos * x - sin * y, sin * x + cos * y
        centre = centres(windows)[..., None, None, :] - 0.5
        width, height = self.sizes[:, None, None, None].unbind(-1)
        left, right, rightness = _neighbours(x + centre[..., 0], width)
        top, bottom, lowness = _neighbours(y + centre[..., 1], height)

        # Spelling out the colour axis lets the CPU vectorise along whole rows.
        rightness = rightness[..., None].expand(*rightness.shape, 3).contiguous()
        rows = []
        for row in (top, bottom):
            start = self.offsets[:, None, None, None] + row * width
            rows.append(self._read(start + left).lerp_(self._read(start + right), rightness))
        return rows[0].lerp_(rows[1], lowness[..., None]).flatten(0, 1).permute(0, 3, 1, 2)

    def _read(self, index: Tensor) -> Tensor:
        return self.pixels.index_select(0, index.flatten()).view(*index.shape, 3).float()


def ticks(side: int, device: torch.device) -> Tensor:
    """The middles of `side` pixels, as offsets from the middle of a crop whose side is 1."""
    return torch.linspace(0.5 / side - 0.5, 0.5 - 0.5 / side, side, device=device)


def pixel_rows(image: Image) -> Tensor:
    """An image as an (H * W, 3) tensor, for reading only; not copied if it is contiguous."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # read-only arrays
        return torch.from_numpy(np.ascontiguousarray(image).reshape(-1, 3))


def _crop_trial(device: torch.device) -> kernels.Comparison:
    pixels = (255 * kernels.noise(device, 30 * 40, 3)).byte()
    frames = Frames(pixels, *(torch.tensor(each, device=device) for each in ([0], [[40, 30]])))
    windows, turns = 30 * kernels.noise(device, 1, 2, 4), kernels.noise(device, 1, 2)
    return [(frames._fused(windows, 19, a), frames._sampled(windows, 19, a)) for a in (None, turns)]


def _neighbours(position: Tensor, length: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels on either side of each position, and the weight of the second."""
    last = length - 1
    position = position.nan_to_num().clamp(min=0).minimum(last)
    before = position.long()
    return before, (before + 1).minimum(last), position - before
