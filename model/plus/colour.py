"""A colour model: how likely each pixel is to belong to the target rather than to its surround."""

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.filters import State
from ultracker.model.fourier import Fourier
from ultracker.model.plus.config import ColourSettings
from ultracker.model.view import box_mask

_LEVELS = 16  # for each of red, green and blue
_SAMPLES_PER_CELL = 2


class ColourModel:
    def __init__(self, settings: ColourSettings, fourier: Fourier) -> None:
        self.settings = settings
        self.fourier = fourier
        self.side = _SAMPLES_PER_CELL * fourier.cells
        self.regions = fourier.down.new_tensor([settings.core, 1, settings.surround])[:, None, None]

    def bins(self, crops: Tensor) -> Tensor:
        """The (N, side * side) histogram bins of pixels spread over (N, 3, S, S) crops."""
        levels = functional.interpolate(crops, self.side).mul_(_LEVELS / 256).floor_()
        red, green, blue = levels.flatten(2).unbind(1)
        return blue.add(green.add(red, alpha=_LEVELS), alpha=_LEVELS).long()

    def start(self, bins: Tensor, extent: Tensor) -> State:
        box = box_mask(extent, self.fourier.cells)[:, None]
        box_mean = self.fourier(box / box.sum((2, 3), keepdim=True)).conj_physical()
        return self._state(self._histograms(bins, extent)) | {"box_mean": box_mean}

    def likelihood(self, state: State, bins: Tensor) -> Tensor:
        """(N * K, 1, cells, cells) chances that each cell of K crops a target shows the target."""
        table = state["table"]
        pixels = table.gather(1, bins.view(len(table), -1)).view(-1, 1, self.side, self.side)
        return functional.avg_pool2d(pixels, _SAMPLES_PER_CELL)

    def attend(self, features: Tensor, likelihood: Tensor) -> Tensor:
        """(N, C, cells, cells) features, dimmed by their likelihood, at a mean square of 1."""
        dimmed = features * (1 - self.settings.attention * (1 - likelihood))
        return dimmed.mul_(torch.rsqrt(dimmed.square().mean((1, 2, 3), keepdim=True) + 1e-6))

    def respond(self, state: State, likelihood: Tensor) -> Tensor:
        """The one-channel spectrum of the mean likelihood in a box at each shift.

        It is weighted by how well colour separates the target from its surround.
        """
        weight = self.settings.weight * state["separation"][:, None, None, None]
        spectrum: Tensor = self.fourier(likelihood * weight)
        return state["box_mean"] * spectrum

    def learn(self, state: State, bins: Tensor, shift: Tensor, trust: Tensor) -> State:
        """The state after seeing each target at an (N, 2) shift in its crop."""
        rate = self.settings.update_rate * trust[:, None, None]
        sample = self._histograms(bins, state["extent"], shift)
        return self._state(state["histograms"].lerp(sample, rate))

    def _state(self, histograms: Tensor) -> State:
        """With the (N, bins) `table` of chances that a pixel of each colour is the target's."""
        # A colour that is no longer seen would decay to denormal numbers, on which a CPU is slow.
        histograms = histograms.clamp(min=1e-12)
        target, surround = histograms.unbind(1)
        table = target / (target + surround + 1e-4)
        separation = (table * (target - surround)).sum(1).clamp(min=0)
        return {"histograms": histograms, "table": table, "separation": separation}

    def _histograms(self, bins: Tensor, extent: Tensor, shift: Tensor | None = None) -> Tensor:
        """(N, 2, bins) colours of each target and of its surround, each summing to 1."""
        core, box, outer = box_mask(extent * self.regions, self.side, shift)
        weights = functional.normalize(torch.stack([core, outer - box], 1).flatten(2), p=1, dim=2)
        empty = weights.new_zeros(len(bins), 2, _LEVELS**3)
        return empty.scatter_add_(2, bins[:, None].expand_as(weights), weights)
