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

    def likelihood(self, state: State, bins: Tensor) -> Tensor:
        """(N * K, 1, cells, cells) chances that each cell of K crops a target shows the target."""
        table = self._table(state)
        pixels = table.gather(1, bins.view(len(table), -1)).view(-1, 1, self.side, self.side)
        return functional.avg_pool2d(pixels, _SAMPLES_PER_CELL)

    def attend(self, features: Tensor, likelihood: Tensor) -> Tensor:
        """(N, C, cells, cells) features, dimmed by their likelihood, at a mean square of 1."""
        gain = 1 - self.settings.attention * (1 - likelihood)
        power = (features.square().mean(1, keepdim=True) * gain.square()).mean((2, 3), keepdim=True)
        return features * (gain * torch.rsqrt(power + 1e-6))

    def respond(self, state: State, likelihood: Tensor) -> Tensor:
        """The one-channel spectrum of the mean likelihood in a box at each shift.

        It is weighted by how well colour separates the target from its surround.
        """
        target, surround = state["histograms"].unbind(1)
        separation = (self._table(state) * (target - surround)).sum(1).clamp(min=0)
        weighted = likelihood * (self.settings.weight * separation[:, None, None, None])
        spectrum: Tensor = self.fourier(weighted)
        return state["box_mean"] * spectrum

    def learn(self, state: State, bins: Tensor, shift: Tensor, trust: Tensor) -> State:
        """The state after seeing each target at an (N, 2) shift in its crop."""
        rate = self.settings.update_rate * trust[:, None, None]
        sample = self._histograms(bins, state["extent"], shift)
        return {"histograms": state["histograms"].lerp(sample, rate)}

    def _table(self, state: State) -> Tensor:
        """(N, bins) chances that a pixel of each colour is the target's."""
        target, surround = state["histograms"].unbind(1)
        return target / (target + surround + 1e-4)

    def _histograms(self, bins: Tensor, extent: Tensor, shift: Tensor | None = None) -> Tensor:
        """(N, 2, bins) colours of each target and of its surround, each summing to 1."""
        sides = (self.settings.core, 1, self.settings.surround)
        core, box, outer = (box_mask(extent * side, self.side, shift) for side in sides)
        weights = functional.normalize(torch.stack([core, outer - box], 1).flatten(2), p=1, dim=2)
        empty = weights.new_zeros(len(bins), 2, _LEVELS**3)
        return empty.scatter_add_(2, bins[:, None].expand_as(weights), weights)
