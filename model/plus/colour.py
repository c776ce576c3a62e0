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

    def bins(self, crops: Tensor) -> Tensor:
        """The (N, side * side) histogram bins of pixels spread over (N, 3, S, S) crops."""
        red, green, blue = (
            (functional.interpolate(crops, self.side) * _LEVELS / 256).long().unbind(1)
        )
        return ((red * _LEVELS + green) * _LEVELS + blue).flatten(1)

    def start(self, bins: Tensor, extent: Tensor) -> State:
        box = box_mask(extent, self.fourier.cells)[:, None]
        return {
            "histograms": self._histograms(bins, extent),
            "box_mean": self.fourier(box / box.sum((2, 3), keepdim=True)).conj_physical(),
        }

    def respond(self, state: State, bins: Tensor) -> Tensor:
        """The one-channel spectrum of the weighted mean likelihood in a box at each shift."""
        target, surround = state["histograms"].unbind(1)
        likelihood = (target / (target + surround + 1e-4)).gather(1, bins)
        cells = functional.avg_pool2d(
            likelihood.view(-1, 1, self.side, self.side), _SAMPLES_PER_CELL
        )
        spectrum: Tensor = self.fourier(self.settings.weight * cells)
        return state["box_mean"] * spectrum

    def learn(self, state: State, bins: Tensor, shift: Tensor, trust: Tensor) -> State:
        """The state after seeing each target at an (N, 2) shift in its crop."""
        rate = self.settings.update_rate * trust[:, None, None]
        sample = self._histograms(bins, state["extent"], shift)
        return {"histograms": state["histograms"].lerp(sample, rate)}

    def _histograms(self, bins: Tensor, extent: Tensor, shift: Tensor | None = None) -> Tensor:
        """(N, 2, bins) colours of each target and of its surround, each summing to 1."""
        sides = (self.settings.core, 1, self.settings.surround)
        core, box, outer = (box_mask(extent * side, self.side, shift) for side in sides)
        weights = functional.normalize(torch.stack([core, outer - box], 1).flatten(2), p=1, dim=2)
        empty = weights.new_zeros(len(bins), 2, _LEVELS**3)
        return empty.scatter_add_(2, bins[:, None].expand_as(weights), weights)
