"""The scale part: each frame is searched at several zooms, and the size follows the best."""

from math import log

import torch
from torch import Tensor
from torch.nn import functional

from ultracker.model.core.view import View
from ultracker.model.tracking.settings import TrackerSettings

_NOISY_SLOPE = 0.15  # of the peak against the size, both logarithmic; a gentler one is ignored


class ScalePyramid:
    def __init__(self, settings: TrackerSettings, view: View) -> None:
        self.settings, self.size_limit, self.view = settings.pyramid, settings.size_limit, view
        device = view.fourier.down.device
        self.unzoomed = (self.settings.scales - 1) // 2
        levels = torch.arange(self.settings.scales, device=device) - self.unzoomed
        self.zooms = self.settings.step**levels
        self.penalties = self.settings.penalty ** levels.abs()
        self.crops_each = 1 if self.settings.one_crop else self.settings.scales
        stretches = self.zooms.tolist() if self.settings.one_crop else []
        self._transforms = [view.zoomed(zoom).to(device) for zoom in stretches]

    def crop_zooms(self, levels: slice) -> Tensor | None:
        """The zooms to crop at, for a search of these levels; None for one unzoomed crop."""
        return None if self.settings.one_crop else self.zooms[levels]

    def spectra(self, features: Tensor, levels: slice) -> Tensor:
        """The (N, K, ...) spectra at K levels, from the features of those crops."""
        if self.settings.one_crop:
            return torch.stack([each(features) for each in self._transforms[levels]], 1)
        spectra = self.view.windowed(features)
        return spectra.view(-1, len(self.zooms[levels]), *spectra.shape[1:])

    def growth(self, peaks: Tensor, best_zoom: Tensor) -> Tensor:
        """(N,) factors by which sizes change, given the (N, K) peaks at every zoom."""
        settings = self.settings
        if not settings.glide or peaks.shape[1] == 1:
            return best_zoom
        rise = (peaks[:, -1] - peaks[:, 0]) / peaks[:, self.unzoomed].clamp(min=0.05)
        span = (settings.scales - 1) * log(settings.step)
        slope = functional.softshrink(rise / max(span, 1e-6) + settings.lean, _NOISY_SLOPE)
        return (settings.glide * slope).clamp(-span * 0.6, span * 0.6).exp()

    def bounded(self, size: Tensor, first_size: Tensor) -> Tensor:
        """(N, 2) sizes, held within the limit."""
        return size.clamp(first_size / self.size_limit, first_size * self.size_limit)
