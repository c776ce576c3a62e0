"""From a box in a frame to what a filter sees of it."""

import torch
from torch import Tensor, nn

from ultracker.model.core.boxes import around, centres
from ultracker.model.core.fourier import Fourier, Transform
from ultracker.model.core.frames import ticks
from ultracker.model.core.network import Network
from ultracker.model.core.view_settings import ViewSettings

_MAX_EXTENT = 0.6
_TYPICAL_SIDE = 50  # pixels


class View(nn.Module):
    """A network, with the geometry of its crops and the transform of its features."""

    def __init__(self, network: Network, settings: ViewSettings) -> None:
        super().__init__()
        self.network = network
        self.settings = settings
        self.fourier = Fourier(settings.pixels // network.stride, settings.band)
        self.windowed = self.zoomed(1)
        self.feature_bytes = network.feature_bytes(settings.pixels)

    def extent(self, boxes: Tensor) -> Tensor:
        """The (N, 2) shares of their windows' width and height that (N, 4) boxes take up."""
        sizes = boxes[:, 2:]
        shape = (sizes / sizes.flip(1)) ** (self.settings.squareness / 2)
        # A very long target would not fit in a square window.
        longest = max(1.0, _MAX_EXTENT * self.settings.context)
        bulk = (sizes.prod(1, keepdim=True).sqrt() / _TYPICAL_SIDE).clamp(0.4, 2.5)
        context = self.settings.context / bulk**self.settings.small_target_boost
        return torch.div(shape.clamp(1 / longest, longest), context)

    def windows(self, boxes: Tensor, extent: Tensor) -> Tensor:
        """The (N, 4) windows of which (N, 4) boxes take up an (N, 2) extent."""
        return around(centres(boxes), boxes[:, 2:] / extent)

    def label(self) -> Tensor:
        """The real spectrum of the wanted response to a centred target."""
        sigma = self.settings.label_sigma / self.settings.context
        return self.fourier.label(self.fourier.horizontal.new_full((1,), sigma))

    def zoomed(self, zoom: float) -> Transform:
        """From a crop's features to the windowed spectrum of a crop `zoom` times as wide."""
        return Transform(
            self.fourier.cells, self.fourier.band, window=self.settings.window, zoom=zoom
        )


def box_mask(extent: Tensor, side: int, shift: Tensor | None = None) -> Tensor:
    """How much of (..., side, side) cells a box covers, given its (..., 2) extent and shift."""
    offsets = ticks(side, extent.device)
    if shift is not None:
        offsets = offsets - shift[..., None]
    across, down = ((extent[..., None] / 2 - offsets.abs()) * side + 0.5).clamp(0, 1).unbind(-2)
    return down[..., None] * across[..., None, :]
