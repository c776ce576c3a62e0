"""A colour model: how likely each pixel is to belong to the target rather than to its surround."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.fourier import Fourier, conjugate, multiply
from ultracker.model.core.view import box_mask
from ultracker.model.tracking.part_settings import ColourSettings

_LEVELS = 16  # for each of red, green and blue
_SAMPLES_PER_CELL = 2


class ColourState(NamedTuple):
    histograms: Tensor
    """(N, 2, bins) colours of the target and of its surround, each summing to 1."""
    table: Tensor
    """(N, bins) chances that a pixel of each colour is the target's."""
    separation: Tensor
    """(N,) how well colour tells the two apart, from 0 to 1."""
    box_mean: Tensor
    """The spectrum of a filter that averages over the target's box."""


class ColourModel:
    def __init__(self, settings: ColourSettings, fourier: Fourier) -> None:
        self.settings = settings
        self.fourier = fourier
        self.side = _SAMPLES_PER_CELL * fourier.cells
        self.regions = fourier.down.new_tensor([settings.core, 1, settings.surround])[:, None, None]

    def bins(self, crops: Tensor) -> Tensor:
        """The (N, side * side) histogram bins of pixels spread over (N, 3, S, S) crops."""
        return colour_bins(crops, self.side)

    def start(self, bins: Tensor, extent: Tensor) -> ColourState:
        box = box_mask(extent, self.fourier.cells)[:, None]
        box_mean = conjugate(self.fourier(box / box.sum((2, 3), keepdim=True)))
        return self._state(self.histograms(bins, extent), box_mean)

    def likelihood(self, state: ColourState, bins: Tensor) -> Tensor:
        """(N, 1, cells, cells) chances that each cell of a crop shows the target."""
        pixels = state.table.gather(1, bins).view(-1, 1, self.side, self.side)
        return functional.avg_pool2d(pixels, _SAMPLES_PER_CELL)

    def attend(self, features: Tensor, likelihood: Tensor) -> Tensor:
        """(N, C, cells, cells) features, dimmed by their likelihood, at a mean square of 1."""
        dimmed = features * (1 - self.settings.attention * (1 - likelihood))
        return dimmed.mul_(torch.rsqrt(dimmed.square().mean((1, 2, 3), keepdim=True) + 1e-6))

    def respond(self, state: ColourState, likelihood: Tensor) -> Tensor:
        """The one-channel spectrum of the mean likelihood in a box at each shift.

        It is weighted by how well colour separates the target from its surround.
        """
        weight = self.settings.weight * state.separation.view(-1, 1, 1, 1)
        return multiply(state.box_mean, self.fourier(likelihood * weight))

    def learn(
        self, state: ColourState, sample: Tensor, trust: Tensor, frames: Tensor | float
    ) -> ColourState:
        """The state after taking in new histograms with an (N,) trust, for (N,) frames."""
        rate = (self.settings.update_rate * trust * frames).clamp(max=1)[:, None, None]
        return self._state(state.histograms.lerp(sample, rate), state.box_mean)

    def _state(self, histograms: Tensor, box_mean: Tensor) -> ColourState:
        # A colour that is no longer seen would decay to denormal numbers, on which a CPU is slow.
        histograms = histograms.clamp(min=1e-12)
        target, surround = histograms.unbind(1)
        table = colour_table(histograms)
        separation = (table * (target - surround)).sum(1).clamp(min=0)
        return ColourState(histograms, table, separation, box_mean)

    def histograms(self, bins: Tensor, extent: Tensor, shift: Tensor | None = None) -> Tensor:
        """(N, 2, bins) of each target at an (N, 2) shift in its crop, and of its surround."""
        core, box, outer = box_mask(extent * self.regions, self.side, shift)
        weights = torch.stack([core, outer - box], 1).flatten(2)
        weights = weights / weights.sum(2, keepdim=True).clamp(min=1e-12)
        empty = weights.new_zeros(len(bins), 2, _LEVELS**3)
        return empty.scatter_add_(2, bins[:, None].expand_as(weights), weights)


def colour_table(histograms: Tensor) -> Tensor:
    """From (N, 2, bins) of targets and surrounds, (N, bins) chances that a colour is a target's."""
    target, surround = histograms.unbind(1)
    return target / (target + surround + 1e-4)


def resemblance(first: Tensor, second: Tensor) -> Tensor:
    """The Bhattacharyya coefficients of (..., bins) histograms, from 0 to 1."""
    return (first * second).sqrt().sum(-1)


def colour_bins(crops: Tensor, side: int) -> Tensor:
    """The (N, side * side) histogram bins of pixels spread over (N, 3, S, S) crops."""
    pixels = functional.interpolate(crops, side)
    red, green, blue = (pixels * (_LEVELS / 256)).floor().flatten(2).unbind(1)
    return (blue + _LEVELS * (green + _LEVELS * red)).long()
